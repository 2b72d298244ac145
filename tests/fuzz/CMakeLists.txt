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

pipit_add_fuzzer(model pipit_backend)
pipit_add_fuzzer(importer pipit_compiler ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
pipit_add_fuzzer(parsers pipit_commands absl::strings ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
