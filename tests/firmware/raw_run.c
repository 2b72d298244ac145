/* pipit_raw_run MODEL simd|reference THREADS */
#include <stdlib.h>
#include <string.h>

#include "streams.h"

int main(int count, char** words) {
  if (count != 4) return 2;
  const pipit_kernel_library* libraries[] = {&pipit_simd_kernels, &pipit_reference_kernels};
  const size_t skipped = strcmp(words[2], "simd") == 0 ? 0 : 1;
  pipit_instance_options options = {.libraries = libraries + skipped, .library_count = 2 - skipped};
  pipit_error error;
  pipit_model model;
  pipit_memory memory;
  pipit_instance* instance = NULL;
  const int failed =
      pipit_model_open(&model, words[1], &error) ||
      pipit_cpu_context_create((int)strtol(words[3], NULL, 10), &options.context, &error) ||
      pipit_instance_measure(&model, &options, &memory, &error) ||
      pipit_instance_create(&model, &options, pipit_allocate_block(memory.block_bytes),
                            memory.block_bytes, &instance, &error) ||
      run_on_streams(instance, &error);
  if (failed) {
    fputs(error.message, stderr);
  } else {
    fprintf(stderr, "%zu", memory.block_bytes);
  }
  return failed;
}
