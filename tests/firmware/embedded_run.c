/* A whole program around an embedded model, for its size. */
#include "network.h"
#include "streams.h"

static _Alignas(PIPIT_BLOCK_ALIGNMENT) unsigned char block[NETWORK_BLOCK_BYTES];

int main(void) {
  const pipit_kernel_library* libraries[] = {&network_kernels};
  pipit_instance_options options = {.libraries = libraries, .library_count = 1};
  pipit_error error;
  pipit_model model;
  pipit_instance* instance = NULL;
  const int failed =
      pipit_model_load(&model, network_model, NETWORK_MODEL_BYTES, &error) ||
      pipit_cpu_context_create(NETWORK_MAX_THREADS, &options.context, &error) ||
      pipit_instance_create(&model, &options, block, sizeof block, &instance, &error) ||
      run_on_streams(instance, &error);
  if (failed) fputs(error.message, stderr);
  return failed;
}
