/* The README's example, as C. It names the reference kernels only, so it links without oneDNN or
 * the C++ runtime. Fills input 0 with ones, and prints the first number of output 0. */
#include <pipit/pipit.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
  const pipit_kernel_library* libraries[] = {&pipit_reference_kernels};
  pipit_instance_options options = {.libraries = libraries, .library_count = 1};
  pipit_error error = {"give a .pipit file"};
  pipit_model model = {0};
  pipit_memory memory;
  pipit_instance* instance = NULL;
  pipit_tensor input, output;
  void* block = NULL;

  int failed = count != 2 || pipit_model_open(&model, words[1], &error) ||
               pipit_cpu_context_create(0, &options.context, &error) ||
               pipit_instance_measure(&model, &options, &memory, &error);
  if (!failed) {
    block = aligned_alloc(PIPIT_BLOCK_ALIGNMENT, memory.block_bytes);
    failed =
        pipit_instance_create(&model, &options, block, memory.block_bytes, &instance, &error) ||
        pipit_input(instance, 0, &input, &error) || pipit_output(instance, 0, &output, &error);
  }
  if (!failed) {
    for (size_t i = 0; i < input.bytes / sizeof(float); ++i) ((float*)input.data)[i] = 1;
    failed = pipit_run(instance, &error) != PIPIT_OK;
  }
  if (failed) {
    fprintf(stderr, "%s\n", error.message);
  } else {
    printf("%g\n", *(const float*)output.data);
  }
  pipit_instance_destroy(instance);
  free(block);
  pipit_context_destroy(options.context, NULL);
  pipit_model_close(&model);
  return failed;
}
