add_executable(pipit_gpu_tests gpu_tests.cpp)
target_link_libraries(pipit_gpu_tests PRIVATE pipit_test_support pipit_cuda_headers)
add_test(NAME gpu COMMAND pipit_gpu_tests)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

# One library stands in for three, under their names, in a folder that only these tests search.
set(double_folder ${PROJECT_BINARY_DIR}/cuda-double)
file(GLOB sources CONFIGURE_DEPENDS double/*.cpp)
add_library(pipit_cuda_double SHARED ${sources})
target_link_libraries(pipit_cuda_double PRIVATE pipit_internals pipit_cuda_headers)
target_compile_options(pipit_cuda_double PRIVATE -O1)
# It has the device's source, which is written to nvcc's rules.
set_source_files_properties(double/kernels.cpp PROPERTIES COMPILE_OPTIONS
  "-fno-strict-aliasing;-Wno-unknown-pragmas;-Wno-sign-compare;-Wno-missing-braces")
set_target_properties(pipit_cuda_double PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${double_folder})
file(MAKE_DIRECTORY ${double_folder})
foreach(name cuda.so.1 cudnn.so.9 cublas.so.12 cublas.so.13)
  file(CREATE_LINK libpipit_cuda_double.so ${double_folder}/lib${name} SYMBOLIC)
endforeach()

add_executable(pipit_cuda_lifetime_tests lifetime_tests.cpp)
target_link_libraries(pipit_cuda_lifetime_tests PRIVATE pipit_test_main pipit_test_support pipit_cuda_double)

add_test(NAME double_lifetimes COMMAND pipit_cuda_lifetime_tests)
add_test(NAME double_kernels COMMAND pipit_gpu_tests)
pipit_add_pytest(double_conformance tests/cuda/test_double.py)
set_property(TEST double_lifetimes double_kernels double_conformance APPEND PROPERTY
             ENVIRONMENT LD_LIBRARY_PATH=${double_folder})
pipit_add_pytest(cuda_planning tests/cuda/test_planning.py)
# cuDNN loads and unloads NVRTC, which leaks each time. Our own handles are counted by the double.
set_property(TEST cuda_planning APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
