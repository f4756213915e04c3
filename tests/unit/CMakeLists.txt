find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_support PUBLIC EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(test_support PUBLIC PkgConfig::cmocka Threads::Threads)

# These run under the thread sanitizer too. They link the core alone, to keep that build small.
set(threaded test_choice test_threads test_tiers)
add_custom_target(threaded_tests)
add_dependencies(threaded_tests ${threaded})

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  add_test(NAME ${name} COMMAND ${name})
  if(name IN_LIST threaded)
    target_link_libraries(${name} PRIVATE test_support snugfit_core)
    set_tests_properties(${name} PROPERTIES LABELS threaded)
  else()
    target_link_libraries(${name} PRIVATE test_support snugfit_static)
  endif()
endforeach()

if(SNUGFIT_ZLIB AND ZLIB_FOUND)
  target_compile_definitions(test_support PRIVATE SNUG_WITH_ZLIB)
endif()
target_link_options(test_failures PRIVATE LINKER:--wrap=realloc,--wrap=pthread_create)
target_link_options(test_saving PRIVATE LINKER:--wrap=rename,--wrap=fsync)

# test_failures watches realloc. These would allocate behind the caller's allocator too.
set(allocating malloc calloc reallocarray aligned_alloc posix_memalign strn?dup v?asprintf qsort
               qsort_r fd?open fopen64 getline getdelim opendir glob newlocale regcomp)
list(JOIN allocating | allocating)
add_test(NAME no_hidden_allocation COMMAND ${CMAKE_NM} -u $<TARGET_FILE:snugfit_static>)
set_tests_properties(no_hidden_allocation PROPERTIES PASS_REGULAR_EXPRESSION "U realloc"
                     FAIL_REGULAR_EXPRESSION "U (__)?(${allocating})(_chk)?\n")
