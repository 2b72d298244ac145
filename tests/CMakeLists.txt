find_package(doctest CONFIG REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)

add_executable(pipit_case_runner conformance/case_runner.cpp)
target_link_libraries(pipit_case_runner PRIVATE pipit_commands nlohmann_json::nlohmann_json)
