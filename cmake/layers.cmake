# libpipit.a is put together from layers, a folder each, that may only include the layers they use.

# What code inside the project compiles with. Users see runtime/include alone.
add_library(pipit_internals INTERFACE)
target_include_directories(pipit_internals INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(pipit_internals INTERFACE pipit_flatbuffers_headers)
# The renamed namespace keeps our copy's weak symbols apart from an application's own FlatBuffers.
target_compile_definitions(pipit_internals INTERFACE flatbuffers=pipit_flatbuffers)

# Most files would spend most of their time on these and on the further headers given.
function(pipit_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <charconv> <cmath> <optional>
                            <span> <flatbuffers/flatbuffers.h> ${ARGN})
endfunction()

# pipit_layer(FOLDER [USES folder...] [LINKS target...]) makes the target pipit_<folder> from the
# sources in FOLDER, which is relative to the project's root.
function(pipit_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS")
  string(REPLACE "/" "_" target "pipit_${folder}")
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.*)

  list(JOIN layer_USES "|" used)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"")
    list(FILTER includes EXCLUDE REGEX "\"(pipit|flatbuffers|${folder}|${used})/")
    if(includes)
      message(FATAL_ERROR "${folder} may not use other layers than ${used}: ${file} has ${includes}")
    endif()
  endforeach()

  if(NOT sources)
    return()
  endif()
  add_library(${target} OBJECT ${sources})
  target_link_libraries(${target} PRIVATE pipit_internals ${layer_LINKS})
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections)
  if(NOT pipit_has_os)
    # A failed assert would print, which links malloc.
    target_compile_definitions(${target} PRIVATE NDEBUG)
  endif()
  # Sanitizers multiply the time to optimise, which only the library's loops repay.
  if(PIPIT_SANITIZE)
    target_compile_options(${target} PRIVATE -O1)
  endif()
  # The core runs at start-up and between steps, so its size matters more than its speed.
  set(first pipit_platforms_baremetal)
  if(folder MATCHES "^(schema|runtime)$")
    set(first pipit_schema)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
  if(target STREQUAL first)
    pipit_precompile(${target})
  else()
    target_precompile_headers(${target} REUSE_FROM ${first})
  endif()
  set_property(GLOBAL APPEND PROPERTY pipit_layers ${target})
endfunction()

# Makes the archive and the targets that users link, and sets `pipit_back_ends`.
macro(pipit_add_library)
  get_property(layers GLOBAL PROPERTY pipit_layers)
  add_library(pipit STATIC)
  target_link_libraries(pipit PRIVATE ${layers})
  target_include_directories(pipit PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)
  set_target_properties(pipit PROPERTIES DEBUG_POSTFIX "" ARCHIVE_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)

  set(pipit_back_ends ${layers})
  list(FILTER pipit_back_ends INCLUDE REGEX "^pipit_kernels_(reference|simd|onednn|cuda)$")
  list(TRANSFORM pipit_back_ends REPLACE pipit_kernels_ "")
  pipit_define_targets(ARCHIVE ${PROJECT_BINARY_DIR}/lib/libpipit.a HEADERS ${PROJECT_SOURCE_DIR}/runtime/include
                       HAS_OS ${pipit_has_os} ONEDNN $<TARGET_LINKER_FILE:DNNL::dnnl>
                       BACK_ENDS ${pipit_back_ends})
  foreach(name runtime ${pipit_back_ends})
    add_dependencies(pipit::${name} pipit)
  endforeach()
  if(PIPIT_ONEDNN)
    add_dependencies(pipit::onednn DNNL::dnnl)
  endif()
endmacro()
