# Runs a .tflite on a bare Cortex-M4, by the plan's header (docs/firmware.md).
cmake_minimum_required(VERSION 3.16)
project(firmware LANGUAGES C)

find_package(snugfit REQUIRED COMPONENTS plan)

set(MODEL "${PROJECT_SOURCE_DIR}/../tiny_cnn.tflite" CACHE FILEPATH "An int8 model")
set(RAM 65536 CACHE STRING "The chip's RAM, in bytes")
set(STACK 2048)

# The header's names start with the file's.
set(model "${PROJECT_BINARY_DIR}/model.tflite")
configure_file("${MODEL}" "${model}" COPYONLY)
set_source_files_properties(model.c PROPERTIES OBJECT_DEPENDS "${model}")

add_compile_options(-O2 -Wall -Wextra -Wconversion)
add_library(runtime OBJECT board.c kernels.c model.c)

function(add_firmware name ram)
  add_executable(${name} main.c)
  target_link_libraries(${name} PRIVATE runtime gcc)
  target_link_options(${name} PRIVATE "-T${PROJECT_SOURCE_DIR}/board.ld"
                      LINKER:--defsym=RAM_BYTES=${ram},--defsym=STACK_BYTES=${STACK})
endfunction()

add_firmware(firmware ${RAM})
snugfit_plan(firmware MODEL "${model}" CAPACITY ${RAM} RESERVE ${STACK} HEADER planned/plan.h)

# To compare with: every tensor has bytes of its own.
add_firmware(no_reuse 4194304)
snugfit_plan(no_reuse MODEL "${model}" HEADER unplanned/plan.h
             OPTIONS --algorithm no-reuse --share none --keep-order --quiet)
