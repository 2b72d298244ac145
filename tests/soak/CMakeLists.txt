set(released ${PROJECT_SOURCE_DIR}/tests/released)

add_executable(pipit_threads threads.cpp)
target_link_libraries(pipit_threads PRIVATE pipit_backend doctest::doctest)
target_compile_definitions(pipit_threads PRIVATE PIPIT_RELEASED="${released}")
target_compile_options(pipit_threads PRIVATE -O0)
add_test(NAME threads COMMAND pipit_threads)

# A sanitizer holds freed memory back, and finds leaks by itself.
if(NOT PIPIT_SANITIZE)
  add_executable(pipit_soak soak.cpp)
  target_link_libraries(pipit_soak PRIVATE pipit_backend)
  add_test(NAME soak COMMAND pipit_soak ${released}/2/int8_block.pipit 2000 500)
endif()
