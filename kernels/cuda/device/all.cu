// One module holds every kernel, and the driver loads only those that a model uses.
#define PIPIT_SCALAR __host__ __device__ inline

// First and by itself, since the tests that run the others on a CPU have their own.
#include "kernels/cuda/device/tensor_core.cuh"
// The kernels:
#include "kernels/cuda/device/frame.cuh"
#include "kernels/cuda/device/maps.cuh"
#include "kernels/cuda/device/plain.cuh"
#include "kernels/cuda/device/product.cuh"
