# cmake --install and CPack. The components are library, tools and camera.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package ${CMAKE_CURRENT_LIST_DIR}/package)
set(private_libraries ${CMAKE_INSTALL_LIBDIR}/pipit)
set(licences ${CMAKE_INSTALL_DATADIR}/doc/pipit/licences)

# `files` is a list of programs and libraries.
function(pipit_bundle_with component files)
  if(PIPIT_CONDA_PREFIX AND NOT CMAKE_CROSSCOMPILING)
    install(CODE "include([[${package}/bundle.cmake]])
      pipit_bundle(${component} [[${files}]] [[${PIPIT_CONDA_PREFIX}]]
                   \"\${CMAKE_INSTALL_PREFIX}/${private_libraries}\" \"\${CMAKE_INSTALL_PREFIX}/${licences}\"
                   [[${ARGN}]])"
      COMPONENT ${component})
  endif()
endfunction()

# Further arguments are files that are built into it.
function(pipit_install_program target component)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/pipit)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
  install(TARGETS ${target} COMPONENT ${component})
  pipit_bundle_with(${component} "$<TARGET_FILE:${target}>;$<TARGET_FILE:pipit_photo_decoder>" ${ARGN})
  set_target_properties(pipit_photo_decoder PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS pipit_photo_decoder DESTINATION ${private_libraries} COMPONENT ${component})
endfunction()

function(pipit_install_module module libraries)
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  if(pipit_has_os)
    string(APPEND libraries " -pthread")
  endif()
  configure_file(${package}/pipit.pc.in package/${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
          COMPONENT library)
endfunction()

install(TARGETS pipit COMPONENT library)
install(DIRECTORY runtime/include/ TYPE INCLUDE COMPONENT library)
pipit_install_module(pipit "-lm")
if(PIPIT_CUDA)
  pipit_install_module(pipit-cuda "-lstdc++ -ldl -lm")
endif()

set(onednn_file none)
if(PIPIT_ONEDNN)
  get_target_property(onednn_file DNNL::dnnl IMPORTED_LOCATION_RELEASE)
  set(folder "\${prefix}/${private_libraries}")
  if(NOT onednn_file)
    install(FILES $<TARGET_FILE:DNNL::dnnl> DESTINATION ${private_libraries} COMPONENT library)
    set(onednn_file ${private_libraries}/libdnnl.a)
  elseif(PIPIT_CONDA_PREFIX)
    pipit_bundle_with(library ${PIPIT_CONDA_PREFIX}/lib/libdnnl.so)
    install(FILES ${PIPIT_CONDA_PREFIX}/lib/libstdc++.so DESTINATION ${private_libraries} COMPONENT library)
    set(onednn_file ${private_libraries}/libdnnl.so)
  else()
    cmake_path(GET onednn_file PARENT_PATH folder)
  endif()
  pipit_install_module(pipit-onednn "-L${folder} -Wl,-rpath,${folder} -ldnnl -lstdc++ -ldl -lm")
endif()

configure_package_config_file(
  ${package}/pipit-config.cmake.in package/pipit-config.cmake INSTALL_DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/pipit
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR onednn_file)
write_basic_package_version_file(package/pipit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/pipit-config.cmake ${PROJECT_BINARY_DIR}/package/pipit-config-version.cmake
              ${package}/add_model.cmake ${package}/targets.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/pipit COMPONENT library)
install(DIRECTORY toolchains/ DESTINATION ${CMAKE_INSTALL_DATADIR}/pipit/toolchains COMPONENT library)

if(PIPIT_APPS)
  pipit_install_program(pipit_cli tools)
endif()
if(PIPIT_CAMERA)
  pipit_install_program(pipit_camera camera ${PIPIT_FONT})
endif()

get_property(dependencies GLOBAL PROPERTY pipit_dependencies)
list(REMOVE_ITEM dependencies doctest)
set(summary "")
foreach(name IN LISTS dependencies)
  set(user "the programs")
  if(name MATCHES "flatbuffers|highway|onednn|xxhash")
    set(user "libpipit.a")
  endif()
  string(APPEND summary "${name}, for ${user}: ${pipit_${name}_licence}, ${pipit_${name}_url}\n")
  get_property(source GLOBAL PROPERTY pipit_${name}_source)
  if(source)
    file(GLOB texts LIST_DIRECTORIES false ${source}/LICENSE* ${source}/THIRD-PARTY*)
    install(FILES ${texts} DESTINATION ${licences}/${name} COMPONENT library)
  endif()
endforeach()
if(PIPIT_APPS OR PIPIT_CAMERA)
  string(APPEND summary "ImageMagick, for the programs' photo decoder: ImageMagick, and the licences of its codecs\n")
endif()
if(PIPIT_CAMERA)
  string(APPEND summary "FFmpeg, for pipit-camera: LGPL-2.1-or-later, or as it was configured\n"
                        "cairo, for pipit-camera: LGPL-2.1-only OR MPL-1.1\n"
                        "FreeType, for pipit-camera: FTL OR GPL-2.0-or-later\n"
                        "DejaVu Sans, in pipit-camera: Bitstream-Vera\n")
endif()
file(CONFIGURE OUTPUT package/dependencies.txt CONTENT "${summary}" @ONLY)
install(FILES LICENSE ${PROJECT_BINARY_DIR}/package/dependencies.txt DESTINATION ${licences} COMPONENT library)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME pipit-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
  include(CPack)
endif()
