pipit_layer(platforms/baremetal USES schema runtime)

if(pipit_has_os)
  pipit_layer(platforms/cpu USES schema runtime platforms/baremetal LINKS pthread)
endif()

if(PIPIT_ONEDNN)
  pipit_layer(platforms/onednn USES schema runtime platforms/cpu LINKS DNNL::dnnl)
endif()

if(PIPIT_CUDA)
  pipit_layer(platforms/cuda USES schema runtime platforms/cpu LINKS pipit_cuda_headers)
endif()
