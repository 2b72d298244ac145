# pipit_add_model(NAME MODEL file [KERNELS reference|simd] [MAX_THREADS n] [RESERVE bytes]
#                 [OPTIONS flag...])
#
# Makes the static library NAME, with the header NAME.h, from an ONNX or .pipit file. OPTIONS go to
# `pipit compile`. It runs PIPIT_EXECUTABLE, or else the pipit of this package, or the one on PATH.
function(pipit_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 model "" "MODEL;KERNELS;MAX_THREADS;RESERVE" OPTIONS)
  if(NOT model_MODEL OR model_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "pipit_add_model takes a name, MODEL, KERNELS, MAX_THREADS, RESERVE and OPTIONS")
  endif()
  cmake_path(ABSOLUTE_PATH model_MODEL)

  if(TARGET pipit_cli AND NOT PIPIT_EXECUTABLE)
    set(PIPIT_EXECUTABLE pipit_cli)
  else()
    find_program(PIPIT_EXECUTABLE pipit HINTS ${pipit_PROGRAMS} NO_CMAKE_FIND_ROOT_PATH)
  endif()
  if(NOT PIPIT_EXECUTABLE)
    message(FATAL_ERROR "pipit_add_model needs a pipit that runs on this machine: set PIPIT_EXECUTABLE")
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.embedded)
  set(compiled ${model_MODEL})
  if(NOT model_MODEL MATCHES "\\.pipit$")
    set(compiled ${CMAKE_CURRENT_BINARY_DIR}/${name}.pipit)
    add_custom_command(
      OUTPUT ${compiled}
      COMMAND ${PIPIT_EXECUTABLE} compile ${model_MODEL} -o ${compiled} --devices cpu ${model_OPTIONS}
      DEPENDS ${model_MODEL} ${PIPIT_EXECUTABLE} VERBATIM)
  endif()

  set(flags --name ${name})
  foreach(setting KERNELS MAX_THREADS RESERVE)
    string(TOLOWER ${setting} flag)
    string(REPLACE _ - flag ${flag})
    if(DEFINED model_${setting})
      list(APPEND flags --${flag} ${model_${setting}})
    endif()
  endforeach()
  add_custom_command(
    OUTPUT ${folder}/${name}.c ${folder}/${name}.h ${folder}/${name}.json
    COMMAND ${PIPIT_EXECUTABLE} embed ${compiled} -o ${folder} ${flags}
    DEPENDS ${compiled} ${PIPIT_EXECUTABLE} VERBATIM)

  add_library(${name} STATIC ${folder}/${name}.c)
  target_include_directories(${name} PUBLIC ${folder})
  target_link_libraries(${name} PUBLIC pipit::runtime)
endfunction()
