# Compiler settings and search paths for the whole project.
set(PIPIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wno-missing-field-initializers>")
if(PIPIT_SANITIZE)
  # The check of virtual tables needs type information, which the library is built without.
  add_compile_options(-fsanitize=${PIPIT_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PIPIT_SANITIZE})
endif()

# A conda environment's libraries need its own, newer libstdc++ at link time.
if(DEFINED ENV{CONDA_PREFIX} AND NOT CMAKE_CROSSCOMPILING)
  set(PIPIT_CONDA_PREFIX $ENV{CONDA_PREFIX} CACHE PATH "The conda environment with the dependencies")
endif()
if(PIPIT_CONDA_PREFIX)
  list(PREPEND CMAKE_PREFIX_PATH ${PIPIT_CONDA_PREFIX})
  link_directories(${PIPIT_CONDA_PREFIX}/lib)
endif()

find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()
