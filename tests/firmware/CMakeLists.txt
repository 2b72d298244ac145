# Programs that `./dev firmware` runs under an emulator. They link nothing but the library.
if(NOT pipit_has_os)
  return()
endif()

add_executable(pipit_raw_run raw_run.c)
target_link_libraries(pipit_raw_run PRIVATE pipit::simd pipit::reference)

if(PIPIT_CUDA)
  add_executable(pipit_open_gpu open_gpu.c)
  target_link_libraries(pipit_open_gpu PRIVATE pipit::cuda)
endif()

if(PIPIT_SIZED_MODEL)
  pipit_add_model(network MODEL ${PIPIT_SIZED_MODEL} KERNELS simd MAX_THREADS 2)
  add_executable(pipit_embedded_run embedded_run.c)
  target_link_libraries(pipit_embedded_run PRIVATE network)
endif()
