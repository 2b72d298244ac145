find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED GLOBAL)
find_package(mimalloc CONFIG REQUIRED GLOBAL)
find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
find_package(Protobuf CONFIG REQUIRED GLOBAL)
find_package(ONNX CONFIG REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GraphicsMagick REQUIRED IMPORTED_TARGET GLOBAL GraphicsMagick++)

file(GLOB sources CONFIGURE_DEPENDS io/*.cpp)
add_library(pipit_io STATIC ${sources})
target_link_libraries(pipit_io PUBLIC pipit_internals fmt::fmt
                      PRIVATE PkgConfig::GraphicsMagick absl::strings utf8_range::utf8_validity)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS compiler/*.cpp)
add_library(pipit_compiler STATIC ${sources})
target_link_libraries(pipit_compiler PUBLIC pipit pipit_io
                      PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf absl::strings utf8_range::utf8_validity)

add_library(pipit_backend STATIC cli/backend.cpp)
target_link_libraries(pipit_backend PUBLIC pipit pipit_io)
target_compile_definitions(pipit_backend PRIVATE PIPIT_ONEDNN=$<BOOL:${PIPIT_ONEDNN}> PIPIT_CUDA=$<BOOL:${PIPIT_CUDA}>)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|allocator|backend)\\.cpp$")
add_library(pipit_commands STATIC ${sources})
target_link_libraries(pipit_commands PUBLIC pipit_compiler pipit_backend PRIVATE nlohmann_json::nlohmann_json)
if(PIPIT_CUDA)
  target_sources(pipit_commands PRIVATE cli/cuda/described_gpu.cpp)
  target_link_libraries(pipit_commands PRIVATE pipit_cuda_headers)
else()
  target_sources(pipit_commands PRIVATE cli/no_cuda/described_gpu.cpp)
endif()

function(pipit_add_program target name)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE CLI11::CLI11)
  target_compile_definitions(${target} PRIVATE PIPIT_VERSION="${PROJECT_VERSION}")
  # The sanitizers bring their own allocator.
  if(NOT PIPIT_SANITIZE)
    target_sources(${target} PRIVATE cli/allocator.cpp)
    target_link_libraries(${target} PRIVATE mimalloc)
  endif()
endfunction()

pipit_add_program(pipit_cli pipit cli/main.cpp)
target_link_libraries(pipit_cli PRIVATE pipit_commands)

# FFmpeg takes tens of milliseconds to load, so it stays out of `pipit`.
if(PIPIT_CAMERA)
  pkg_check_modules(FFmpeg REQUIRED IMPORTED_TARGET libavcodec>=61.19 libavdevice libavfilter libavformat libavutil)
  find_path(CAIRO_INCLUDE_DIR cairo.h PATH_SUFFIXES cairo REQUIRED)
  find_library(CAIRO_LIBRARY cairo REQUIRED)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS camera/*.cpp)
  pipit_add_program(pipit_camera pipit-camera ${sources})
  target_include_directories(pipit_camera SYSTEM PRIVATE ${CAIRO_INCLUDE_DIR})
  target_link_libraries(pipit_camera PRIVATE pipit_backend PkgConfig::FFmpeg ${CAIRO_LIBRARY} nlohmann_json::nlohmann_json)
endif()
