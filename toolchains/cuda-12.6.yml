# The toolkit that JetPack 6 takes.
name: pipit-cuda-12.6
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-version=12.6
  - cuda-cccl
  - cuda-cudart-dev
  - cuda-driver-dev
  - cuda-nvcc-impl
  - libcublas-dev
