/* Links the whole CUDA back end, and prints why there is no GPU. */
#include <pipit/pipit.h>
#include <stdio.h>

int main(void) {
  const pipit_cuda_options options = {0};
  pipit_context* context = NULL;
  pipit_error error = {"there is a GPU"};
  pipit_cuda_context_create(&options, &context, &error);
  printf("%s, %s, %s: %s\n", pipit_kernel_library_name(&pipit_cuda_tiled_kernels),
         pipit_kernel_library_name(&pipit_cudnn_kernels),
         pipit_kernel_library_name(&pipit_cuda_plain_kernels), error.message);
  return pipit_context_destroy(context, NULL) != PIPIT_OK;
}
