find_package(Threads REQUIRED GLOBAL)
pipit_layer(platforms/cpu USES schema runtime LINKS Threads::Threads)

if(PIPIT_ONEDNN)
  find_package(dnnl 3.13 CONFIG REQUIRED GLOBAL)
  pipit_layer(platforms/onednn USES schema runtime platforms/cpu LINKS DNNL::dnnl)
endif()

if(PIPIT_CUDA)
  pipit_layer(platforms/cuda USES schema runtime platforms/cpu LINKS pipit_cuda_headers)
endif()
