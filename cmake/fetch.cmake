# How a dependency is found, or else built from its pinned source.
include(FetchContent)

# pipit_pin(NAME LICENCE URL SHA256)
macro(pipit_pin name licence url hash)
  set(pipit_${name}_licence "${licence}")
  set(pipit_${name}_url ${url})
  set(pipit_${name}_hash ${hash})
endmacro()

# Sets `is_local` to whether the user has named a folder of source, which wins over an installed copy.
macro(pipit_look_for_source name)
  string(TOUPPER FETCHCONTENT_SOURCE_DIR_pipit_${name} override)
  if(PIPIT_SOURCES AND EXISTS ${PIPIT_SOURCES}/${name})
    set(${override} ${PIPIT_SOURCES}/${name})
  endif()
  set(is_local "${${override}}")
endmacro()

# Sets `source` to the dependency's folder. The prefix keeps it apart from an application's own copy.
function(pipit_fetch name)
  pipit_look_for_source(${name})
  if(NOT is_local AND NOT PIPIT_DOWNLOADS)
    message(FATAL_ERROR "${name} is not installed in a version that Pipit can use, and PIPIT_DOWNLOADS is off. "
                        "Install it, or unpack ${pipit_${name}_url} as the folder ${name} under PIPIT_SOURCES.")
  endif()
  # The folder that does not exist keeps FetchContent from adding the project.
  FetchContent_Declare(pipit_${name} URL ${pipit_${name}_url} URL_HASH SHA256=${pipit_${name}_hash}
                       SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(pipit_${name})
  set(source ${pipit_${name}_SOURCE_DIR} PARENT_SCOPE)
  set_property(GLOBAL PROPERTY pipit_${name}_source ${pipit_${name}_SOURCE_DIR})
endfunction()

function(pipit_check_header is_usable folder)
  file(STRINGS ${folder}/${header} lines REGEX "^#define [A-Z_]*(MAJOR|MINOR|REVISION) ")
  string(REGEX MATCHALL "[0-9]+" version "${lines}")
  list(JOIN version . version)
  if(NOT version MATCHES "${versions}")
    set(${is_usable} OFF PARENT_SCOPE)
  endif()
endfunction()

# Makes the target pipit_<name>_headers. An installed `header` counts if the version that it defines
# matches the expression `versions`. The source has it under `subfolder`.
function(pipit_use_headers name header versions subfolder)
  set_property(GLOBAL APPEND PROPERTY pipit_dependencies ${name})
  pipit_look_for_source(${name})
  string(TOUPPER PIPIT_${name}_INCLUDE_DIR found)
  set(search ${found} ${header} VALIDATOR pipit_check_header)
  # Headers serve any target, so a cross build may take them from outside its sysroot.
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /include OUTPUT_VARIABLE folders)
  if(PIPIT_CONDA_PREFIX)
    list(APPEND folders ${PIPIT_CONDA_PREFIX}/include)
  endif()
  find_path(${search} PATHS ${folders} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  if(NOT CMAKE_CROSSCOMPILING OR CMAKE_SYSROOT)
    find_path(${search} PATH_SUFFIXES ${name})
  endif()
  if(is_local OR NOT ${found})
    pipit_fetch(${name})
    set(${found} ${source}/${subfolder})
  endif()
  add_library(pipit_${name}_headers INTERFACE)
  target_include_directories(pipit_${name}_headers SYSTEM INTERFACE ${${found}})
endfunction()

# pipit_use_package(NAME target FIND arguments... [SET variable=value...]) provides `target` from an
# installed package, or else builds it as a static library with those variables set.
function(pipit_use_package name target)
  cmake_parse_arguments(PARSE_ARGV 2 use "" "" "FIND;SET")
  set_property(GLOBAL APPEND PROPERTY pipit_dependencies ${name})
  pipit_look_for_source(${name})
  if(NOT is_local AND NOT TARGET ${target})
    find_package(${use_FIND} CONFIG QUIET)
  endif()
  if(TARGET ${target})
    return()
  endif()
  pipit_fetch(${name})
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
  # So that the project's options and cache entries give way to these variables.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.10)
  foreach(setting IN LISTS use_SET)
    string(REGEX MATCH "^([^=]*)=(.*)" setting "${setting}")
    string(REPLACE "," ";" ${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
  endforeach()
  add_subdirectory(${source} ${PROJECT_BINARY_DIR}/dependencies/${name} EXCLUDE_FROM_ALL SYSTEM)
endfunction()
