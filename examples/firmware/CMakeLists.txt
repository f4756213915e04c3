# Runs a compiled .tflite on a bare Cortex-M4 (docs/firmware.md).
cmake_minimum_required(VERSION 3.16)
project(firmware LANGUAGES C)

find_package(snugfit REQUIRED COMPONENTS plan)

set(MODEL "${PROJECT_SOURCE_DIR}/../tiny_cnn.tflite" CACHE FILEPATH "An int8 model")
set(RAM 49152 CACHE STRING "The chip's RAM, in bytes")
set(STACK 1024)

add_executable(firmware main.c board.c)
target_compile_options(firmware PRIVATE -O2 -Wall -Wextra -Wconversion)
target_link_libraries(firmware PRIVATE m c gcc)
target_link_options(firmware PRIVATE "-T${PROJECT_SOURCE_DIR}/board.ld"
                    LINKER:--defsym=RAM_BYTES=${RAM},--defsym=STACK_BYTES=${STACK})

snugfit_plan(firmware MODEL "${MODEL}" SOURCE net.c CPU cortex-m4 CAPACITY ${RAM} RESERVE ${STACK}
             OPTIONS --self-test)
