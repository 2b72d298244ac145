/* Reads three digits with no heap, OS or file system. */
#include <stdbool.h>

#include "boards/board.h"
#include "digit.h"

enum { side = 28, half_side = side / 2, digits = 3, classes = 10 };

/* In place of a camera, at half the model's resolution. */
/* clang-format off */
static const char* const picture[half_side] = {
    "                                          ",
    "                                          ",
    "    ######         ####           #       ",
    "   #######        #   ##         ##  #    ",
    "        ##            ##         #   #    ",
    "        #             #         ##   #    ",
    "       ##           ###         #    #    ",
    "       #              ##        #######   ",
    "      ##               #             #    ",
    "      #           #   ##             #    ",
    "     ##           #####              #    ",
    "     #                               #    ",
    "                                          ",
    "                                          "};
/* clang-format on */

static _Alignas(PIPIT_BLOCK_ALIGNMENT) unsigned char block[DIGIT_BLOCK_BYTES];
static pipit_context_memory context_memory;
static pipit_model model;
static pipit_error error;

static bool start(pipit_instance** instance) {
  const pipit_kernel_library* const libraries[] = {&digit_kernels};
  pipit_instance_options options = {.libraries = libraries, .library_count = 1};
  return !(pipit_model_load(&model, digit_model, DIGIT_MODEL_BYTES, &error) ||
           pipit_baremetal_context_create(&context_memory, &options.context, &error) ||
           pipit_instance_create(&model, &options, block, sizeof block, instance, &error));
}

/* The digit at `place` in the picture, or -1. */
static int read_digit(pipit_instance* instance, int place) {
  pipit_tensor input, output;
  if (pipit_input(instance, 0, &input, &error) || pipit_output(instance, 0, &output, &error))
    return -1;
  if (input.bytes != sizeof(float[side][side]) || output.bytes != sizeof(float[classes])) {
    error = (pipit_error){"the model is no classifier of 28 x 28 digits"};
    return -1;
  }

  float* const pixels = input.data;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x)
      pixels[y * side + x] = picture[y / 2][place * half_side + x / 2] == '#' ? 1.0F : 0.0F;
  }
  if (pipit_run(instance, &error)) return -1;

  const float* const scores = output.data;
  int best = 0;
  for (int digit = 1; digit < classes; ++digit) {
    if (scores[digit] > scores[best]) best = digit;
  }
  return best;
}

int main(void) {
  pipit_instance* instance = NULL;
  char text[digits + 1] = {0};
  bool works = start(&instance);
  for (int place = 0; works && place < digits; ++place) {
    const int digit = read_digit(instance, place);
    text[place] = (char)('0' + digit);
    works = digit >= 0;
  }
  if (works) {
    board_print("model ");
    board_print(pipit_model_version(&model));
    board_print(" reads ");
  }
  board_print(works ? text : error.message);
  board_print("\n");
  return works ? 0 : 1;
}
