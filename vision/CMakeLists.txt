if(pipit_has_os)
  pipit_layer(vision USES schema runtime kernels/scalar kernels/simd)
  # On Arm, g++ has a note about how a pair is passed.
  target_compile_options(pipit_vision PRIVATE -Wno-psabi)
endif()
