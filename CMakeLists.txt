cmake_minimum_required(VERSION 3.25)
project(Pipit VERSION 0.1.0 LANGUAGES C CXX)

option(PIPIT_ONEDNN "Build the oneDNN context and kernels" ON)
option(PIPIT_APPS "Build the compiler and the command line" ${PROJECT_IS_TOP_LEVEL})
option(PIPIT_TESTS "Build the tests" ${PIPIT_APPS})

include(cmake/settings.cmake)
include(cmake/layers.cmake)
include(cmake/cuda.cmake)

add_subdirectory(schema)
add_subdirectory(runtime)
add_subdirectory(platforms)
add_subdirectory(kernels)
pipit_add_library()

if(PIPIT_APPS)
  add_subdirectory(apps)
endif()
if(PIPIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
