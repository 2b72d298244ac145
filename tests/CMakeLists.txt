
find_package(Python REQUIRED COMPONENTS Interpreter)

function(pipit_add_pytest name path)
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${path}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
                       "PIPIT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PIPIT_ONEDNN=$<BOOL:${PIPIT_ONEDNN}>")
endfunction()

add_library(pipit_test_main OBJECT support/main.cpp)
target_link_libraries(pipit_test_main PRIVATE doctest::doctest)
# Tests spend their time in the code under test, so optimising them only slows the build.
add_library(pipit_test_support STATIC support/test_model.cpp)
target_link_libraries(pipit_test_support PUBLIC pipit_commands doctest::doctest)
target_compile_options(pipit_test_support PUBLIC -O0)

add_subdirectory(fuzz)
if(PIPIT_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(soak)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
if(NOT PIPIT_ONEDNN)
  list(FILTER tests EXCLUDE REGEX "/onednn_test\\.cpp$")
endif()
add_executable(pipit_tests ${tests})
pipit_precompile(pipit_tests <filesystem> <functional> <map> <random> <doctest/doctest.h> <fmt/ranges.h>)

target_link_libraries(pipit_tests PRIVATE pipit_test_main pipit_test_support pipit_model_damage)
# For runtime/allocation_test.cpp.
foreach(function malloc calloc realloc aligned_alloc _Znwm _Znam _ZnwmSt11align_val_t)
  target_link_options(pipit_tests PRIVATE LINKER:--wrap=${function})
endforeach()
foreach(folder schema runtime platforms kernels compiler)
  add_test(NAME ${folder} COMMAND pipit_tests --source-file=*/tests/${folder}/*)
endforeach()

add_executable(pipit_c_program runtime/c_program.c)
target_link_libraries(pipit_c_program PRIVATE pipit::reference)

add_executable(pipit_case_runner conformance/case_runner.cpp)
target_link_libraries(pipit_case_runner PRIVATE pipit_commands nlohmann_json::nlohmann_json)

add_executable(pipit_peak benchmarks/peak.cpp)
target_link_libraries(pipit_peak PRIVATE pipit pipit_internals)

add_executable(pipit_frames benchmarks/frames.cpp)
target_link_libraries(pipit_frames PRIVATE pipit_commands nlohmann_json::nlohmann_json)

pipit_add_pytest(cli tests/cli)
add_executable(pipit_train_steps training/steps.cpp)
target_link_libraries(pipit_train_steps PRIVATE pipit_commands)

pipit_add_pytest(training tests/training)
pipit_add_pytest(released tests/released)
pipit_add_pytest(quantize tests/quantize)
pipit_add_pytest(vision tests/vision)
if(PIPIT_CAMERA)
  pipit_add_pytest(camera tests/camera)
  # It takes the longest, so it starts first.
  set_tests_properties(camera PROPERTIES COST 100)
endif()
pipit_add_pytest(conformance tests/conformance)
