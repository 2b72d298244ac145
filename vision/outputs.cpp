#include "vision/outputs.h"

#include <cmath>

namespace pipit::vision {

pipit_status fail_as_score(float value, pipit_error* error) {
  if (!std::isfinite(value))
    return fail(error, PIPIT_INVALID_INPUT, "the model's scores are not finite");
  return fail(error, PIPIT_INVALID_INPUT, "the model gives a score of ",
              static_cast<int32_t>(scalar::clamp(100 * value, -1e9F, 1e9F)),
              "%, outside 0 to 1, so its outputs are not what its decoder takes them for; compile "
              "it again, with the right --preset or --decoder");
}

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
    const float value = at(row, column);
    if (value <= best.score) continue;
    best = {column - first, value};
    if (std::isnan(value)) break;
  }
  return best;
}

int Outputs::count() const {
  return static_cast<int>(instance_ != nullptr ? pipit_output_count(instance_) : tensors_.size());
}

pipit_tensor Outputs::tensor(int index) const {
  if (instance_ == nullptr) return tensors_[index];
  pipit_tensor found{};
  pipit_output(instance_, index, &found, nullptr);
  return found;
}

int Outputs::index_of(std::string_view name) const {
  for (int index = 0; index < count(); ++index) {
    if (tensor(index).name == name) return index;
  }
  return -1;
}

pipit_shape Outputs::shape(int index) const {
  if (index < 0 || index >= count()) return {-1};
  const pipit_tensor whole = tensor(index);
  // A single image's output may lack the batch.
  const int skipped = whole.shape.rank > 0 && whole.shape.dims[0] == input_.batch ? 1 : 0;
  if (whole.bytes == 0 || (skipped == 0 && input_.batch > 1)) return {-1};
  pipit_shape shape{whole.shape.rank - skipped};
  std::copy_n(whole.shape.dims + skipped, shape.rank, shape.dims);
  return shape;
}

Table Outputs::table(int index, int32_t columns) const {
  const pipit_shape own = shape(index);
  if (own.rank < 0) return {};
  int32_t elements = 1;
  for (int axis = 0; axis < own.rank; ++axis) elements *= own.dims[axis];
  if (columns == 0) columns = own.rank > 0 ? own.dims[own.rank - 1] : 1;
  const pipit_tensor whole = tensor(index);
  return {.data = static_cast<const std::byte*>(whole.data) + whole.bytes / input_.batch * slot_,
          .type = static_cast<DataType>(whole.type),
          .rows = elements / columns,
          .columns = columns,
          .row_stride = columns,
          .scale = whole.scale > 0 ? whole.scale : 1,
          .zero_point = static_cast<float>(whole.zero_point)};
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

}  // namespace pipit::vision
