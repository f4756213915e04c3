include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/snugfit)

install(TARGETS snugfit snugfit_core snugfit_static snugfit_shared EXPORT snugfit)
install(DIRECTORY include/snugfit TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(EXPORT snugfit NAMESPACE snugfit:: FILE snugfit-targets.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH package_to_bin ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/snugfit ${CMAKE_INSTALL_FULL_BINDIR})
if(SKBUILD)
  set(package_to_bin ../../../bin)
endif()
configure_file(cmake/snugfit-config.cmake.in snugfit-config.cmake @ONLY)
write_basic_package_version_file(snugfit-config-version.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES cmake/snugfit-plan.cmake ${PROJECT_BINARY_DIR}/snugfit-config.cmake
              ${PROJECT_BINARY_DIR}/snugfit-config-version.cmake DESTINATION ${package_dir})

# Relative to the .pc file, so that the prefix can be chosen at install time.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(with_zlib)
  set(zlib_flag -lz)
endif()
if(APPLE)
  set(iconv_flag -liconv)
endif()
configure_file(cmake/snugfit.pc.in snugfit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/snugfit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# What pip puts in a wheel. A wheel holds no links, so the library has its plain name.
if(SKBUILD)
  install(TARGETS snugfit DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  set_property(TARGET snugfit_shared PROPERTY VERSION)
  set_property(TARGET snugfit_shared PROPERTY SOVERSION)
  install(TARGETS snugfit_shared LIBRARY DESTINATION snugfit COMPONENT wheel)
  # find_package looks beside each bin/ on PATH, so an active environment is enough.
  install(FILES cmake/snugfit-plan.cmake ${PROJECT_BINARY_DIR}/snugfit-config.cmake
                ${PROJECT_BINARY_DIR}/snugfit-config-version.cmake
          DESTINATION ${SKBUILD_DATA_DIR}/share/cmake/snugfit COMPONENT wheel)
endif()
