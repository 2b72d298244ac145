pipit_layer(kernels/scalar USES schema)
pipit_layer(kernels/host USES schema runtime kernels/scalar)
pipit_layer(kernels/reference USES schema runtime kernels/scalar kernels/host)

if(PIPIT_ONEDNN)
  pipit_layer(kernels/onednn USES schema runtime platforms/onednn kernels/scalar kernels/host
              LINKS DNNL::dnnl)
endif()
