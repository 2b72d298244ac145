# Builds on its own against an installed Pipit, so that it can be copied as the start of a project.
cmake_minimum_required(VERSION 3.25)
project(DigitFirmware LANGUAGES C)
if(NOT TARGET pipit::runtime)
  find_package(pipit REQUIRED)
endif()

set(DIGIT_MODEL digit.onnx CACHE STRING "A classifier of 28 x 28 pictures of digits")
pipit_add_model(digit MODEL ${DIGIT_MODEL} KERNELS reference OPTIONS --model-version 1.0)

add_executable(digit-firmware main.c)
target_link_libraries(digit-firmware PRIVATE digit)
target_link_options(digit-firmware PRIVATE LINKER:--gc-sections)
if(CMAKE_SYSTEM_NAME STREQUAL "Generic")
  target_sources(digit-firmware PRIVATE boards/mps2_an500.c)
  target_link_options(digit-firmware PRIVATE -nostartfiles -T${CMAKE_CURRENT_SOURCE_DIR}/boards/mps2_an500.ld)
else()
  target_sources(digit-firmware PRIVATE boards/linux.c)
endif()
