# Each *_fuzzer.cpp is a target of libFuzzer. Without libFuzzer, seeded_main.cpp drives it.
function(pipit_add_fuzzer name)
  add_executable(pipit_${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(pipit_${name}_fuzzer PRIVATE ${ARGN})
  if(PIPIT_SANITIZE MATCHES fuzzer-no-link)
    target_link_options(pipit_${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(pipit_${name}_fuzzer PRIVATE seeded_main.cpp)
  endif()
endfunction()

# Damages and runs model files, for the fuzzer and for the tests of what it has found.
add_library(pipit_model_damage STATIC editable_model.cpp model_exercise.cpp model_mutations.cpp step_mutations.cpp)
target_link_libraries(pipit_model_damage PUBLIC pipit_backend)
target_compile_definitions(pipit_model_damage PRIVATE PIPIT_ONEDNN=$<BOOL:${PIPIT_ONEDNN}>)
if(PIPIT_SANITIZE MATCHES fuzzer-no-link)
  # Its own branches would count as discoveries.
  target_compile_options(pipit_model_damage PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

pipit_add_fuzzer(model pipit_model_damage)
pipit_add_fuzzer(importer pipit_compiler ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
pipit_add_fuzzer(parsers pipit_commands absl::strings ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

pipit_add_pytest(fuzz tests/fuzz)
