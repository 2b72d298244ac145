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
target_link_libraries(pipit_compiler PUBLIC pipit pipit_io PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|allocator)\\.cpp$")
add_library(pipit_commands STATIC ${sources})
target_link_libraries(pipit_commands PUBLIC pipit_compiler PRIVATE nlohmann_json::nlohmann_json)

add_executable(pipit_cli cli/main.cpp)
set_target_properties(pipit_cli PROPERTIES OUTPUT_NAME pipit)
target_link_libraries(pipit_cli PRIVATE pipit_commands CLI11::CLI11)
target_compile_definitions(pipit_cli PRIVATE PIPIT_VERSION="${PROJECT_VERSION}")
# The sanitizers bring their own allocator.
if(NOT PIPIT_SANITIZE)
  target_sources(pipit_cli PRIVATE cli/allocator.cpp)
  target_link_libraries(pipit_cli PRIVATE mimalloc)
endif()
