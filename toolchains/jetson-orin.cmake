# Jetson Orin with JetPack 6, whose driver cannot load what CUDA 13 compiles.
include(${CMAKE_CURRENT_LIST_DIR}/aarch64-linux.cmake)
set(CMAKE_C_FLAGS_INIT -march=armv8.2-a+dotprod)
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
set(PIPIT_CUDA ON CACHE BOOL "")
set(PIPIT_CUDA_ARCHITECTURES 87 CACHE STRING "")
set(PIPIT_CUDA_MAJOR 12)
