#ifndef STREAMS_H
#define STREAMS_H

#include <pipit/pipit.h>
#include <stdio.h>

/* Reads the inputs' bytes from standard input, runs, and writes the outputs'. Not 0 on a failure.
 */
static inline int run_on_streams(pipit_instance* instance, pipit_error* error) {
  pipit_tensor tensor;
  *error = (pipit_error){"the input is too short, or the output cannot be written"};
  for (size_t index = 0; index < pipit_input_count(instance); ++index) {
    if (pipit_input(instance, index, &tensor, error) ||
        fread(tensor.data, 1, tensor.bytes, stdin) != tensor.bytes)
      return 1;
  }
  if (pipit_run(instance, error)) return 1;
  for (size_t index = 0; index < pipit_output_count(instance); ++index) {
    if (pipit_output(instance, index, &tensor, error) ||
        fwrite(tensor.data, 1, tensor.bytes, stdout) != tensor.bytes)
      return 1;
  }
  return 0;
}

#endif
