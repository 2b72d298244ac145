# The targets that users link, the same from a source tree and from an installed package.
#
# All name one archive, and a back end adds the libraries that it needs. Their type is unknown to
# CMake, so that it links a C program as C.
function(pipit_define_targets)
  cmake_parse_arguments(PARSE_ARGV 0 pipit "" "ARCHIVE;HEADERS;HAS_OS;ONEDNN" BACK_ENDS)
  add_library(pipit::pipit INTERFACE IMPORTED GLOBAL)
  foreach(name runtime ${pipit_BACK_ENDS})
    add_library(pipit::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(pipit::${name} PROPERTIES IMPORTED_LOCATION ${pipit_ARCHIVE})
    target_include_directories(pipit::${name} INTERFACE ${pipit_HEADERS})
    if(name STREQUAL "onednn")
      target_link_libraries(pipit::onednn INTERFACE ${pipit_ONEDNN})
      # A newer libstdc++ may lie beside it.
      target_link_directories(pipit::onednn INTERFACE $<PATH:GET_PARENT_PATH,${pipit_ONEDNN}>)
    endif()
    if(name MATCHES "onednn|cuda")
      target_link_libraries(pipit::${name} INTERFACE stdc++ dl)
    endif()
    target_link_libraries(pipit::${name} INTERFACE m $<$<BOOL:${pipit_HAS_OS}>:pthread>)
    target_link_libraries(pipit::pipit INTERFACE pipit::${name})
  endforeach()
endfunction()
