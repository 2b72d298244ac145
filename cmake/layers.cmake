# libpipit.a is put together from layers, a folder each, that may only include the layers they use.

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
  set_property(GLOBAL APPEND PROPERTY pipit_layers ${target})
endfunction()

function(pipit_add_library)
  get_property(layers GLOBAL PROPERTY pipit_layers)
  add_library(pipit STATIC)
  add_library(pipit::pipit ALIAS pipit)
  target_link_libraries(pipit PRIVATE ${layers})
  target_include_directories(pipit PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)
  set_target_properties(pipit PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

# What code inside the project compiles with. Users see runtime/include alone.
find_package(flatbuffers 25.12.19 EXACT CONFIG REQUIRED)
add_library(pipit_internals INTERFACE)
target_include_directories(pipit_internals INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_include_directories(pipit_internals SYSTEM INTERFACE
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
# The renamed namespace keeps our copy's weak symbols apart from an application's own FlatBuffers.
target_compile_definitions(pipit_internals INTERFACE flatbuffers=pipit_flatbuffers)
