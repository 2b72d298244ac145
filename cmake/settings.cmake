# Compiler settings and search paths. None reaches a project that includes this one.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
  set(CMAKE_POSITION_INDEPENDENT_CODE ${pipit_has_os})
endif()

# With no build type, the kernels would be unoptimised and a hundred times as slow.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  add_compile_options(-O2 -DNDEBUG)
endif()

if(PIPIT_SANITIZE)
  # The check of virtual tables needs type information, which the library is built without.
  add_compile_options(-fsanitize=${PIPIT_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PIPIT_SANITIZE})
endif()

if(DEFINED ENV{CONDA_PREFIX})
  set(PIPIT_CONDA_PREFIX $ENV{CONDA_PREFIX} CACHE PATH "The conda environment with the dependencies")
endif()
# Its libraries need its own, newer libstdc++ at link time. A cross build takes only its headers.
if(PIPIT_CONDA_PREFIX AND NOT CMAKE_CROSSCOMPILING)
  list(PREPEND CMAKE_PREFIX_PATH ${PIPIT_CONDA_PREFIX})
  link_directories(${PIPIT_CONDA_PREFIX}/lib)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(PIPIT_CCACHE ccache)
  if(PIPIT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${PIPIT_CCACHE})
  endif()
endif()
