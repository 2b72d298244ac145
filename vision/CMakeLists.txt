pipit_layer(vision USES schema runtime kernels/scalar kernels/simd)
