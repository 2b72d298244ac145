#include "vision/outputs.h"

#include "runtime/instance.h"
#include "runtime/model.h"

namespace pipit::vision {

float Table::converted(ptrdiff_t index) const {
  float value = 0;
  scalar::visit_type(type, [&]<class T>(T /*zero*/) {
    value = scalar::convert<float>(reinterpret_cast<const T*>(data)[index]);
  });
  return (value - zero_point) * scale;
}

pipit_class Table::best_in(ptrdiff_t row, int32_t first, int32_t end) const {
  pipit_class best{0, -std::numeric_limits<float>::infinity()};
  for (int32_t column = first; column < end; ++column) {
    if (const float value = at(row, column); value > best.score) best = {column - first, value};
  }
  return best;
}

pipit_task task_of(fb::Decoder decoder) {
  switch (decoder) {
    case fb::Decoder::none: return PIPIT_TASK_UNKNOWN;
    case fb::Decoder::classes: return PIPIT_TASK_CLASSES;
    case fb::Decoder::mask: return PIPIT_TASK_MASK;
    case fb::Decoder::text: return PIPIT_TASK_TEXT;
    default: return PIPIT_TASK_BOXES;
  }
}

pipit_status Outputs::open(const pipit_instance* instance, const pipit_frame_map* map,
                           pipit_task task, pipit_error* error) {
  if (instance == nullptr || map == nullptr)
    return fail(error, PIPIT_INVALID_ARGUMENT, "the instance or the map is null");
  *this = {*instance->model, *instance->selected->description};
  instance_ = instance;
  slot_ = map->slot;
  PIPIT_TRY(find_input(error));
  if (slot_ < 0 || slot_ >= input_.batch)
    return fail(error, PIPIT_INVALID_ARGUMENT, "there is no slot ", slot_, " in a batch of ",
                input_.batch);
  const fb::Decoder decoder = model_->decoder();
  if (task_of(decoder) == task || (decoder == fb::Decoder::none && task == PIPIT_TASK_CLASSES))
    return PIPIT_OK;
  constexpr std::array results{"", "classes", "boxes", "mask", "text"};
  return fail(error, PIPIT_UNSUPPORTED, "the model gives no ", results[task], ": its decoder is \"",
              fb::EnumNameDecoder(decoder), "\"; compile it with the right --preset or --decoder");
}

int Outputs::index_of(std::string_view name) const {
  for (int index = 0; index < count(); ++index) {
    if (program_->outputs()->Get(index)->name()->string_view() == name) return index;
  }
  return -1;
}

pipit_shape Outputs::shape(int index) const {
  if (index < 0 || index >= count()) return {-1};
  const Tensor tensor = decode_tensor(*program_, program_->outputs()->Get(index)->tensor());
  // A single image's output may lack the batch.
  const int skipped = tensor.rank > 0 && tensor.shape[0] == input_.batch ? 1 : 0;
  if (tensor.elements() == 0 || (skipped == 0 && input_.batch > 1)) return {-1};
  pipit_shape shape{tensor.rank - skipped};
  std::copy_n(tensor.shape.begin() + skipped, shape.rank, shape.dims);
  return shape;
}

Table Outputs::table(int index, int32_t columns) const {
  const pipit_shape own = shape(index);
  if (own.rank < 0) return {};
  int32_t elements = 1;
  for (int axis = 0; axis < own.rank; ++axis) elements *= own.dims[axis];
  if (columns == 0) columns = own.rank > 0 ? own.dims[own.rank - 1] : 1;
  Table result{.rows = elements / columns, .columns = columns, .row_stride = columns};
  if (pipit_tensor tensor{}; pipit_output(instance_, index, &tensor, nullptr) == PIPIT_OK) {
    result.data = static_cast<const std::byte*>(tensor.data) + tensor.bytes / input_.batch * slot_;
    result.type = static_cast<DataType>(tensor.type);
    result.scale = tensor.scale > 0 ? tensor.scale : 1;
    result.zero_point = static_cast<float>(tensor.zero_point);
  }
  return result;
}

pipit_status Outputs::fail_to_fit(const char* needs, pipit_error* error) const {
  fail(error, PIPIT_UNSUPPORTED, "the decoder needs ", needs,
       " for each image, and the model gives");
  for (int index = 0; index < count(); ++index) {
    Message(error) << (index > 0 ? ", " : " ");
    shape(index).rank >= 0 ? Message(error) << shape(index)
                           : Message(error) << "a tensor that is no such batch";
  }
  return PIPIT_UNSUPPORTED;
}

pipit_status Outputs::check_labels(int32_t classes, pipit_error* error) const {
  const int labels = size_of(model_->labels());
  if (labels == 0 || labels == classes) return PIPIT_OK;
  return fail(error, PIPIT_UNSUPPORTED, "the model has ", classes, " classes but ", labels,
              " labels; compile it with the right --labels");
}

pipit_status check_program(const fb::Model& model, const fb::Program& program, pipit_error* error) {
  Outputs outputs(model, program);
  PIPIT_TRY(outputs.find_input(error));
  switch (task_of(model.decoder())) {
    case PIPIT_TASK_CLASSES: return check_classes(outputs, error);
    case PIPIT_TASK_BOXES: return check_boxes(outputs, error);
    case PIPIT_TASK_MASK: return check_mask(outputs, error);
    case PIPIT_TASK_TEXT: return check_text(outputs, error);
    default: return PIPIT_OK;
  }
}

}  // namespace pipit::vision

pipit_task pipit_model_task(const pipit_model* model) {
  if (model == nullptr || model->bytes == nullptr) return PIPIT_TASK_UNKNOWN;
  return pipit::vision::task_of(pipit::description_of(*model).decoder());
}
