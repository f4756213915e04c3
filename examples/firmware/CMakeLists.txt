# Runs compiled models on a bare Cortex-M4 (docs/cmake.md).
cmake_minimum_required(VERSION 3.16)
project(firmware LANGUAGES C)

find_package(snugfit REQUIRED COMPONENTS plan)

set(MODEL "${PROJECT_SOURCE_DIR}/../tiny_cnn.tflite" CACHE FILEPATH "An int8 model")
set(RAM 49152 CACHE STRING "The chip's RAM, in bytes")
set(STACK 1024)

function(add_firmware name source)
  add_executable(${name} ${source} board.c)
  target_compile_options(${name} PRIVATE -O2 -Wall -Wextra -Wconversion)
  target_link_libraries(${name} PRIVATE m c gcc)
  target_link_options(${name} PRIVATE "-T${PROJECT_SOURCE_DIR}/board.ld"
                      LINKER:--defsym=RAM_BYTES=${RAM},--defsym=STACK_BYTES=${STACK})
endfunction()

add_firmware(firmware main.c)
snugfit_plan(firmware MODEL "${MODEL}" SOURCE net.c CPU cortex-m4 CAPACITY ${RAM} RESERVE ${STACK}
             OPTIONS --self-test)

add_firmware(spot spot.c)
snugfit_plan(spot MODEL ../keywords.onnx SOURCE keywords.c CAPACITY ${RAM} RESERVE ${STACK}
             OPTIONS --feed-rows)

add_firmware(banks banks.c)
snugfit_plan(banks MODEL ../tiny_cnn.tflite SOURCE banked.c OPTIONS --target chip.json)

add_firmware(learn learn.c)
snugfit_plan(learn MODEL ../keywords.onnx SOURCE step.c RESERVE 2048 CAPACITY ${RAM}
             OPTIONS --train --batch 4 --optimizer adam --freeze *_filters --learning-rate 0.03)

set_target_properties(spot banks learn PROPERTIES EXCLUDE_FROM_ALL TRUE)
add_custom_target(more DEPENDS spot banks learn)
