# The targets that users link, the same from a source tree and from an installed package.
#
# All name one archive, and a back end adds the libraries that it needs. They name it by its path, so
# that CMake links a C program as C.
function(pipit_define_targets)
  cmake_parse_arguments(PARSE_ARGV 0 pipit "" "ARCHIVE;HEADERS;HAS_OS;ONEDNN" BACK_ENDS)
  add_library(pipit::runtime INTERFACE IMPORTED GLOBAL)
  target_include_directories(pipit::runtime INTERFACE ${pipit_HEADERS})
  target_link_libraries(pipit::runtime INTERFACE ${pipit_ARCHIVE} m $<$<BOOL:${pipit_HAS_OS}>:pthread>)

  add_library(pipit::pipit INTERFACE IMPORTED GLOBAL)
  foreach(back_end IN LISTS pipit_BACK_ENDS)
    add_library(pipit::${back_end} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(pipit::${back_end} INTERFACE pipit::runtime)
    target_link_libraries(pipit::pipit INTERFACE pipit::${back_end})
  endforeach()

  if(TARGET pipit::onednn)
    target_link_libraries(pipit::onednn INTERFACE ${pipit_ARCHIVE} ${pipit_ONEDNN} stdc++ dl)
    # A newer libstdc++ may lie beside it.
    target_link_directories(pipit::onednn INTERFACE $<PATH:GET_PARENT_PATH,${pipit_ONEDNN}>)
  endif()
  if(TARGET pipit::cuda)
    target_link_libraries(pipit::cuda INTERFACE ${pipit_ARCHIVE} stdc++ dl)
  endif()
endfunction()
