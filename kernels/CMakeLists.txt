pipit_layer(kernels/scalar USES schema)
pipit_layer(kernels/host USES schema runtime kernels/scalar)
pipit_layer(kernels/reference USES schema runtime kernels/scalar kernels/host)
# Unrolled and vectorised, its loops for every pair of types would take three times the room.
set_source_files_properties(reference/movement.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

if(pipit_has_os)
  pipit_layer(kernels/simd USES schema runtime kernels/scalar LINKS pipit_highway_headers)
  # The compiler's own vectors for pointers and counts would hold up the routines' arithmetic, and on
  # Arm its first scheduling pass makes the register tiles spill.
  set_source_files_properties(simd/routines.cpp simd/byte_routines.cpp simd/bf16_routines.cpp simd/frame.cpp PROPERTIES COMPILE_OPTIONS
                              "-fno-tree-vectorize;$<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>")
  # In unrolled code these checks double the build's time, and AddressSanitizer sees what they would.
  if(PIPIT_SANITIZE MATCHES undefined)
    target_compile_options(pipit_kernels_simd PRIVATE -fno-sanitize=null,pointer-overflow,object-size)
  endif()
endif()

if(PIPIT_ONEDNN)
  pipit_layer(kernels/onednn USES schema runtime platforms/onednn kernels/scalar kernels/host
              LINKS DNNL::dnnl)
endif()

if(PIPIT_CUDA)
  pipit_layer(kernels/cuda USES schema runtime platforms/cuda kernels/scalar LINKS pipit_cuda_headers)
  pipit_embed_cuda(pipit_kernels_cuda ${CMAKE_CURRENT_SOURCE_DIR}/cuda/device/all.cu)
endif()
