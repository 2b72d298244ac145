// One module holds every kernel, and the driver loads only those that a model uses.
#define PIPIT_SCALAR __host__ __device__ inline

#include "kernels/cuda/device/maps.cuh"
#include "kernels/cuda/device/plain.cuh"
#include "kernels/cuda/device/product.cuh"
