if(pipit_has_os)
  pipit_layer(vision USES schema runtime kernels/scalar kernels/simd)
endif()
