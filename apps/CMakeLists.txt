add_library(pipit_backend STATIC cli/backend.cpp io/files.cpp)
target_link_libraries(pipit_backend PUBLIC pipit pipit_internals fmt::fmt)
target_compile_definitions(pipit_backend PUBLIC PIPIT_VERSION="${PROJECT_VERSION}"
                           PRIVATE PIPIT_ONEDNN=$<BOOL:${PIPIT_ONEDNN}> PIPIT_CUDA=$<BOOL:${PIPIT_CUDA}>)

# ImageMagick is slow to load, so it is in a module that a program opens with its first photo.
add_library(pipit_photo_decoder MODULE io/photo_decoder.cpp)
set_target_properties(pipit_photo_decoder PROPERTIES OUTPUT_NAME pipit-photo-decoder
                                                     LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(pipit_photo_decoder PRIVATE pipit_internals PkgConfig::ImageMagick TIFF::TIFF)

add_library(pipit_photo STATIC io/photo.cpp)
add_dependencies(pipit_photo pipit_photo_decoder)
target_compile_definitions(pipit_photo PRIVATE PIPIT_PHOTO_DECODER="$<TARGET_FILE_NAME:pipit_photo_decoder>")
target_link_libraries(pipit_photo PUBLIC pipit_backend PRIVATE ${CMAKE_DL_LIBS})
# This puts the module's folder on the search path of each program in the build.
target_link_directories(pipit_photo INTERFACE ${PROJECT_BINARY_DIR}/lib)
if(PIPIT_SANITIZE)
  # The sanitizers call dlopen from a library of their own, which sees a program's RPATH but not its RUNPATH.
  target_link_options(pipit_photo INTERFACE LINKER:--disable-new-dtags)
endif()

set(host_headers <filesystem> <fstream> <functional> <map> <ranges> <fmt/format.h> <fmt/ranges.h>)

function(pipit_add_program target name)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE CLI11::CLI11)
  
  # The sanitizers bring their own allocator.
  if(NOT PIPIT_SANITIZE)
    target_sources(${target} PRIVATE cli/allocator.cpp)
    target_link_libraries(${target} PRIVATE $<IF:$<TARGET_EXISTS:mimalloc>,mimalloc,mimalloc-static>)
  endif()
endfunction()

if(PIPIT_APPS)
  add_library(pipit_io STATIC io/labels.cpp io/npy.cpp io/video.cpp)
  target_link_libraries(pipit_io PUBLIC pipit_photo PRIVATE absl::strings nlohmann_json::nlohmann_json pipit_utf8cpp_headers)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS compiler/*.cpp)
  add_library(pipit_compiler STATIC ${sources})
  target_link_libraries(pipit_compiler PUBLIC pipit_io
                        PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf absl::strings pipit_utf8cpp_headers)
  pipit_precompile(pipit_compiler ${host_headers} <onnx/onnx_pb.h>)

  file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp embed/*.cpp train/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|allocator|backend)\\.cpp$")
  add_library(pipit_commands STATIC ${sources})
  target_link_libraries(pipit_commands PUBLIC pipit_compiler PRIVATE nlohmann_json::nlohmann_json)
  pipit_precompile(pipit_commands ${host_headers})
  if(PIPIT_CUDA)
    target_sources(pipit_commands PRIVATE cli/cuda/described_gpu.cpp)
    target_link_libraries(pipit_commands PRIVATE pipit_cuda_headers)
  else()
    target_sources(pipit_commands PRIVATE cli/no_cuda/described_gpu.cpp)
  endif()

  pipit_add_program(pipit_cli pipit cli/main.cpp)
  target_link_libraries(pipit_cli PRIVATE pipit_commands)
endif()

# FFmpeg takes tens of milliseconds to load, so it stays out of `pipit`.
if(PIPIT_CAMERA)
  pkg_check_modules(FFmpeg REQUIRED IMPORTED_TARGET libavcodec>=61.19 libavdevice libavfilter libavformat libavutil)
  find_path(CAIRO_INCLUDE_DIR cairo.h PATH_SUFFIXES cairo REQUIRED)
  find_library(CAIRO_LIBRARY cairo REQUIRED)
  find_package(Freetype REQUIRED)
  # It is built into the program, so the workstation's copy serves any target.
  find_file(PIPIT_FONT DejaVuSans.ttf HINTS ${PIPIT_CONDA_PREFIX}/fonts PATHS /usr/share/fonts
            PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts TTF NO_CMAKE_FIND_ROOT_PATH REQUIRED
            DOC "The font of pipit-camera's labels")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS camera/*.cpp)
  pipit_add_program(pipit_camera pipit-camera ${sources})
  # A recording may pass 2 GiB on a 32-bit board too.
  target_compile_definitions(pipit_camera PRIVATE _FILE_OFFSET_BITS=64)
  pipit_precompile(pipit_camera ${host_headers})
  target_include_directories(pipit_camera SYSTEM PRIVATE ${CAIRO_INCLUDE_DIR})
  target_link_libraries(pipit_camera PRIVATE pipit_photo PkgConfig::FFmpeg ${CAIRO_LIBRARY} Freetype::Freetype
                                             nlohmann_json::nlohmann_json)
  set_source_files_properties(camera/font.cpp PROPERTIES COMPILE_DEFINITIONS PIPIT_FONT="${PIPIT_FONT}"
                                                         OBJECT_DEPENDS ${PIPIT_FONT})
endif()
