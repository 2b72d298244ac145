#include "vision/meaning.h"

#include "runtime/instance.h"
#include "runtime/model.h"

namespace pipit::vision {
namespace {

/// One output has the boxes in its first four columns, and the scores after them.
Head head_in_one_output(Decoder decoder, const Outputs& outputs) {
  using enum Decoder;
  Head head{.has_fractions = decoder == rtdetr,
            .is_transposed = decoder == yolov8,
            .has_objectness = decoder == yolov5 || decoder == yolox,
            .has_class_column = decoder == rows};
  if (decoder == rows) head.box_format = BoxFormat::corners;
  if (decoder == yolox) head.box_format = BoxFormat::cell_offsets;
  if (decoder != rows && decoder != rtdetr) head.suppression = Suppression::within_class;
  const Table table = head.is_transposed ? outputs.table(0).transposed() : outputs.table(0);
  head.first_score_column = head.has_objectness ? 5 : 4;
  head.score_count = head.has_class_column ? 1 : table.columns - head.first_score_column;
  return head;
}

/// One output has the scores and another the boxes, in either order.
Head head_in_two_outputs(Decoder decoder, const Outputs& outputs) {
  const bool has_boxes_first = outputs.table(1).columns != 4 || outputs.index_of("boxes") == 0 ||
                               outputs.index_of("pred_boxes") == 0;
  Head head{.score_function = ScoreFunction::sigmoid, .has_fractions = true};
  (has_boxes_first ? head.scores_output : head.boxes_output) = 1;
  head.score_count = outputs.table(head.scores_output).columns;
  if (decoder == Decoder::rtdetr) return head;
  // One column stands for no object: the last of DETR's, and the first of SSD's.
  --head.score_count;
  if (decoder == Decoder::detr) {
    head.score_function = ScoreFunction::softmax;
    return head;
  }
  head.first_score_column = 1;
  head.score_function = ScoreFunction::none;
  head.box_format = BoxFormat::corners;
  head.suppression = Suppression::within_class;
  return head;
}

Head decode(const fb::Head& head) {
  return {.score_function = head.score_function(),
          .box_format = head.box_format(),
          .has_fractions = head.has_fractions(),
          .is_transposed = head.is_transposed(),
          .suppression = head.suppression(),
          .boxes_output = head.boxes_output(),
          .scores_output = head.scores_output(),
          .has_objectness = head.has_objectness(),
          .has_class_column = head.has_class_column(),
          .first_score_column = head.first_score_column(),
          .score_count = head.score_count()};
}

}  // namespace

pipit_task Meaning::task() const {
  switch (decoder) {
    case Decoder::none: return PIPIT_TASK_UNKNOWN;
    case Decoder::classes: return PIPIT_TASK_CLASSES;
    case Decoder::mask: return PIPIT_TASK_MASK;
    case Decoder::text: return PIPIT_TASK_TEXT;
    default: return PIPIT_TASK_BOXES;
  }
}

pipit_status Meaning::check_labels(int32_t classes, pipit_error* error) const {
  if (label_count == 0 || label_count == classes) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, "the model has ", classes, " classes but ", label_count,
              " labels; compile it with the right --labels");
}

Head usual_head(Decoder decoder, const Outputs& outputs) {
  using enum Decoder;
  switch (decoder) {
    case none:
    case classes: return {.score_function = ScoreFunction::softmax};
    case mask:
    case text: return {};
    case yunet:
      return {.box_format = BoxFormat::cell_offsets,
              .suppression = Suppression::within_class,
              .score_count = 1};
    default:
      return decoder == ssd || decoder == detr || (decoder == rtdetr && outputs.count() > 1)
                 ? head_in_two_outputs(decoder, outputs)
                 : head_in_one_output(decoder, outputs);
  }
}

fb::Head encode(const Head& head) {
  return {head.score_function,   head.box_format,         head.has_fractions, head.is_transposed,
          head.suppression,      head.boxes_output,       head.scores_output, head.has_objectness,
          head.has_class_column, head.first_score_column, head.score_count};
}

Meaning meaning_of(const fb::Model& model, const Outputs& outputs) {
  return {.decoder = model.decoder(),
          .head = model.head() != nullptr ? decode(*model.head())
                                          : usual_head(model.decoder(), outputs),
          .thresholds = {model.score_threshold(), model.overlap_threshold()},
          .label_count = size_of(model.labels())};
}

pipit_status open_outputs(const pipit_instance* instance, const pipit_frame_map* map,
                          pipit_task task, Outputs& outputs, Meaning& meaning, pipit_error* error) {
  if (instance == nullptr || map == nullptr)
    return fail(error, PIPIT_INVALID_ARGUMENT, "the instance or the map is null");
  ImageInput input;
  PIPIT_TRY(find_image_input(*instance, map->slot, input, error));
  outputs = {input, *instance, map->slot};
  meaning = meaning_of(*instance->model, outputs);
  const Head& head = meaning.head;
  if (head.score_function > ScoreFunction::MAX || head.box_format > BoxFormat::MAX ||
      head.suppression > Suppression::MAX)
    return fail(error, PIPIT_INVALID_MODEL, "the model's head is of an unknown kind");
  if (meaning.task() == task || (meaning.decoder == Decoder::none && task == PIPIT_TASK_CLASSES))
    return PIPIT_OK;
  constexpr std::array results{"", "classes", "boxes", "mask", "text"};
  return fail(error, PIPIT_UNSUPPORTED, "the model gives no ", results[task], ": its decoder is \"",
              fb::EnumNameDecoder(meaning.decoder),
              "\"; compile it with the right --preset or --decoder");
}

}  // namespace pipit::vision

pipit_task pipit_model_task(const pipit_model* model) {
  if (model == nullptr || model->bytes == nullptr) return PIPIT_TASK_UNKNOWN;
  return pipit::vision::Meaning{pipit::description_of(*model).decoder()}.task();
}
