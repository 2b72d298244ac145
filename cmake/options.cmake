# What to build. PIPIT_ONEDNN and PIPIT_CUDA are declared where their libraries are looked for.
include(CMakeDependentOption)

set(pipit_has_os ON)
if(CMAKE_SYSTEM_NAME STREQUAL "Generic")
  set(pipit_has_os OFF)
endif()

cmake_dependent_option(PIPIT_APPS "Build the compiler and the command line" ${PROJECT_IS_TOP_LEVEL}
                       "NOT CMAKE_CROSSCOMPILING" OFF)
option(PIPIT_CAMERA "Build the camera samples, which need FFmpeg and cairo" ${PIPIT_APPS})
cmake_dependent_option(PIPIT_TESTS "Build the tests" ON PIPIT_APPS OFF)
option(PIPIT_FIRMWARE "Build the firmware sample and its checks, which need a host pipit" OFF)
option(PIPIT_INSTALL "Add the rules for cmake --install and CPack" ${PROJECT_IS_TOP_LEVEL})
option(PIPIT_DOWNLOADS "Download the source of dependencies that are not installed" ON)
set(PIPIT_SOURCES "" CACHE PATH "Has a folder of source for some dependencies, to use in place of any other")
set(PIPIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
