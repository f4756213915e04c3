# snugfit_plan(<target> MODEL <file> [CPU <name>] [CAPACITY <bytes>] [RESERVE <bytes>]
#              [HEADER <file> | SOURCE <file>] [OUTPUT <file>...] [OPTIONS <option>...]
#              [DEPENDS <file>...])
#
# Plans a model before <target> is built, and fails the build if it does not fit (docs/cmake.md).
# This file stands alone. It needs only the host's snugfit command, which SNUGFIT_COMMAND may name.

cmake_policy(PUSH)
cmake_policy(VERSION 3.16...3.25)
set_property(GLOBAL PROPERTY snugfit_plan_folder "${CMAKE_CURRENT_LIST_DIR}")

function(_snugfit_runs_here result command)
  execute_process(COMMAND "${command}" --version OUTPUT_VARIABLE version ERROR_QUIET)
  string(REGEX MATCH "^snugfit [0-9]" matched "${version}")
  set(${result} "${matched}" PARENT_SCOPE)
endfunction()

function(_snugfit_find_command result)
  if(NOT SNUGFIT_COMMAND AND TARGET snugfit AND NOT CMAKE_CROSSCOMPILING)
    set(${result} snugfit PARENT_SCOPE) # Snugfit is part of this build.
    return()
  endif()
  # The command that was installed with this file comes first, unless it is for another machine.
  get_property(folder GLOBAL PROPERTY snugfit_plan_folder)
  get_property(installed GLOBAL PROPERTY snugfit_installed_command)
  if(NOT SNUGFIT_COMMAND AND installed)
    get_filename_component(installed "${installed}" ABSOLUTE BASE_DIR "${folder}")
    _snugfit_runs_here(runs "${installed}")
    if(runs)
      set(SNUGFIT_COMMAND "${installed}" CACHE FILEPATH "The host's snugfit command" FORCE)
    endif()
  endif()
  find_program(SNUGFIT_COMMAND snugfit DOC "The host's snugfit command"
               NO_CMAKE_FIND_ROOT_PATH NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH)
  _snugfit_runs_here(runs "${SNUGFIT_COMMAND}")
  if(NOT runs OR NOT IS_ABSOLUTE "${SNUGFIT_COMMAND}")
    message(FATAL_ERROR "snugfit_plan needs a snugfit command that runs on this machine. Put it "
                        "on PATH, or give its full path in SNUGFIT_COMMAND (now ${SNUGFIT_COMMAND}).")
  endif()
  set(${result} "${SNUGFIT_COMMAND}" PARENT_SCOPE)
endfunction()

function(snugfit_plan target)
  set(single MODEL CPU CAPACITY RESERVE HEADER SOURCE)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "${single}" "OUTPUT;OPTIONS;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "snugfit_plan(${target}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  # A misspelt variable must not switch the check off.
  foreach(keyword IN LISTS single)
    if("${arg_${keyword}}" STREQUAL "" AND (keyword IN_LIST ARGN OR keyword STREQUAL "MODEL"))
      message(FATAL_ERROR "snugfit_plan(${target}): ${keyword} needs a value")
    endif()
  endforeach()
  _snugfit_find_command(command)

  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  set(arguments plan "${model}" ${arg_OPTIONS})
  set(sources "")
  if(DEFINED arg_SOURCE)
    if(NOT arg_SOURCE MATCHES "^(.+)\\.c$" OR DEFINED arg_HEADER)
      message(FATAL_ERROR "snugfit_plan(${target}): SOURCE ends in .c, and has its own HEADER")
    endif()
    get_filename_component(stem "${CMAKE_MATCH_1}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    set(arguments compile "${model}" ${arg_OPTIONS})
    set(arg_HEADER "${stem}.h")
    set(sources "${stem}.c")
    if("--self-test" IN_LIST arg_OPTIONS)
      list(APPEND sources "${stem}_test.c")
    endif()
  endif()
  foreach(keyword CPU CAPACITY RESERVE)
    if(DEFINED arg_${keyword})
      string(TOLOWER "--${keyword}" option)
      list(APPEND arguments ${option} "${arg_${keyword}}")
    endif()
  endforeach()
  if(";${arg_OPTIONS}" MATCHES ";--target[=;]([^;]+)")
    get_filename_component(chip "${CMAKE_MATCH_1}" ABSOLUTE)
    list(APPEND arg_DEPENDS "${chip}")
  endif()
  set(outputs "")
  set(folders "")
  foreach(output IN LISTS arg_HEADER sources arg_OUTPUT)
    get_filename_component(output "${output}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    get_filename_component(folder "${output}" DIRECTORY)
    if(output STREQUAL model)
      message(FATAL_ERROR "snugfit_plan(${target}): an output would replace ${model}")
    endif()
    list(APPEND outputs "${output}")
    list(APPEND folders "${folder}")
    list(APPEND arguments -o "${output}")
  endforeach()

  set(step ${target})
  set(number 0)
  while(TARGET ${step}) # A target may have several models.
    math(EXPR number "${number} + 1")
    set(step ${target}_plan_${number})
  endwhile()
  # The first is rewritten only when it changes, and the second is touched only by a plan that fits.
  set(record "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${step}.arguments")
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${step}.fits")
  file(WRITE "${record}.new" "${command};${arguments}\n")
  configure_file("${record}.new" "${record}" COPYONLY)
  get_filename_component(name "${model}" NAME)
  add_custom_command(
    OUTPUT "${stamp}" ${outputs}
    COMMAND "${CMAKE_COMMAND}" -E remove "${stamp}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${CMAKE_CURRENT_BINARY_DIR}" ${folders}
    COMMAND "${command}" ${arguments}
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS "${command}" "${model}" "${record}" ${arg_DEPENDS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Planning the memory of ${name}"
    VERBATIM)
  if(step STREQUAL target)
    add_custom_target(${step} ALL DEPENDS "${stamp}" ${outputs})
    return()
  endif()
  add_custom_target(${step} DEPENDS "${stamp}" ${outputs})
  add_dependencies(${target} ${step})
  get_target_property(type ${target} TYPE)
  if(DEFINED arg_HEADER AND NOT type STREQUAL "UTILITY")
    list(GET folders 0 folder)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES
                                                  "$<BUILD_INTERFACE:${folder}>")
    if(NOT type STREQUAL "INTERFACE_LIBRARY")
      target_include_directories(${target} PRIVATE "${folder}")
      target_sources(${target} PRIVATE ${sources})
    endif()
  endif()
endfunction()

cmake_policy(POP)
