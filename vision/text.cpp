#include "runtime/instance.h"
#include "vision/class_scores.h"

namespace pipit::vision {

pipit_status find_text(const Outputs& outputs, const Meaning& meaning, ClassScores& scores,
                       pipit_error* error) {
  const pipit_shape shape = outputs.shape(0);
  if (shape.rank < 2 || std::count(shape.dims, shape.dims + shape.rank - 1, 1) < shape.rank - 2)
    return outputs.fail_to_fit("a first output of [steps, classes]", error);
  scores = {outputs.table(0)};
  const int32_t classes = scores.table.columns, labels = meaning.label_count;
  if (labels > 0 && (classes == labels + 1 || classes == labels + 2)) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, "the model has ", classes,
              " classes, so --labels needs a dictionary of ", classes - 2, " characters, or ",
              classes - 1, " if it reads no space; it has ", labels);
}

}  // namespace pipit::vision

using namespace pipit;
using namespace pipit::vision;

pipit_status pipit_decode_text(const pipit_instance* instance, const pipit_frame_map* map,
                               char* text, size_t capacity, pipit_error* error) {
  if (text == nullptr || capacity == 0)
    return fail(error, PIPIT_INVALID_ARGUMENT, "there is no room for text");
  *text = '\0';
  Outputs outputs;
  Meaning meaning;
  ClassScores found;
  PIPIT_TRY(open_outputs(instance, map, PIPIT_TASK_TEXT, outputs, meaning, error));
  PIPIT_TRY(find_text(outputs, meaning, found, error));
  const Table& scores = found.table;
  const auto* const labels = instance->model->labels();
  size_t size = 0;
  for (int32_t step = 0, before = 0; step < scores.rows; ++step) {
    const auto [best, score] = scores.best_in(step, 0, scores.columns);
    if (std::isnan(score)) return fail_as_score(score, error);
    if (std::exchange(before, best) == best || best == 0) continue;
    const std::string_view character =
        best <= size_of(labels) ? labels->Get(best - 1)->string_view() : " ";
    if (character.size() >= capacity - size)
      return fail(error, PIPIT_INVALID_ARGUMENT, "the text needs more than ", capacity, " bytes");
    *std::ranges::copy(character, text + size).out = '\0';
    size += character.size();
  }
  return PIPIT_OK;
}
