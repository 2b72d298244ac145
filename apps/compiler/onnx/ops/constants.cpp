// Ops whose results are known at compile time.
#include <cmath>
#include <numbers>

#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

Entry import_constant(OnnxNode& node) {
  if (node.has("value_float")) return Entry::of(scalar_of(node.real("value_float"), DataType::f32));
  if (node.has("value_int")) return Entry::of(reshape(integers({node.integer("value_int")}), {}));
  if (node.has("value_ints")) return Entry::of(integers(node.integers("value_ints")));
  if (node.has("value_floats")) {
    const std::vector<float> numbers = node.reals("value_floats");
    return Entry::of(Value(Constant::of(numbers, {std::ssize(numbers)})));
  }
  if (node.has("sparse_value")) return Entry::of(Value(node.sparse_tensor("sparse_value")));
  if (!node.has("value")) node.refuse_unread();
  return Entry::of(Value(node.tensor("value")));
}

Entry import_constant_of_shape(OnnxNode& node) {
  const Value fill = node.has("value") ? Value(node.tensor("value")) : scalar_of(0, DataType::f32);
  return Entry::of(broadcast(reshape(fill, {}), node.constant(0).values<int64_t>()));
}

Value import_shape(OnnxNode& node) {
  const Shape shape = node.input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound(node.integer("start", 0)), end = bound(node.integer("end", rank));
  return integers({shape.begin() + start, shape.begin() + std::max(start, end)});
}

Value import_range(OnnxNode& node) {
  node.ignore({"stash_type"});
  const auto number = [&](int index) { return Value(node.constant(index)); };
  const Value start = reshape(number(0), {}), delta = reshape(number(2), {});
  // Integers keep their distance exact, where a real would round it and 32 bits overflow.
  const DataType wide = is_floating(start.type()) ? DataType::f64 : DataType::i64;
  const Value distance = cast(number(1), wide) - cast(start, wide);
  require(uniform_value(delta) != 0.0, "its step is 0");
  const double count = std::max(
      std::ceil(uniform_value(reshape(distance, {})).value() / uniform_value(delta).value()), 0.0);
  require(count <= max_elements, "its length is {}, and the limit is {}", count, max_elements);
  return cast(iota(static_cast<int64_t>(count)), start.type()) * delta + start;
}

/// The window w[n] = sum over k of weights[k] * cos(2 pi k n / period).
Entry cosine_window(OnnxNode& node, std::initializer_list<double> weights) {
  const int64_t size = node.constant_integer(0);
  require(size >= 0, "its size is {}", size);
  const auto period = static_cast<double>(node.flag("periodic", true) ? size : size - 1);
  const Value angles = cast(iota(size), DataType::f64) * (2 * std::numbers::pi / period);
  Value window = broadcast(scalar_of(0, DataType::f64), {size});
  for (double k = 0; const double weight : weights)
    window = window + apply(Function::cos, angles * k++) * weight;
  const int64_t type = node.integer("output_datatype", to_onnx_type(DataType::f32));
  return Entry::of(cast(window, from_onnx_type(type)));
}

Entry import_hamming_window(OnnxNode& node) {
  if (node.opset() < 29) return cosine_window(node, {25.0 / 46, -21.0 / 46});
  return cosine_window(node, {node.real("alpha", 0.54F), -node.real("beta", 0.46F)});
}

/// For each element of a matrix, how far it lies above the diagonal `shift`.
Value height_above_diagonal(const Value& matrices, const Value& shift) {
  return iota(matrices.extent(-1)) - unsqueeze(iota(matrices.extent(-2)), 1) - reshape(shift, {});
}

Entry import_eye_like(OnnxNode& node) {
  require(node.input(0).rank() == 2, "it takes a matrix");
  const DataType own_type = node.entry(0).declared_type;
  const DataType type = node.has("dtype") ? from_onnx_type(node.integer("dtype")) : own_type;
  const Value height = height_above_diagonal(node.input(0), integers({node.integer("k", 0)}));
  return Entry::of(cast(apply(Function::equal, height, 0.0), type));
}

Value import_trilu(OnnxNode& node) {
  const Value x = node.input(0), zero = scalar_of(0, DataType::i64);
  const Value height = height_above_diagonal(x, node.has_input(1) ? node.input(1) : zero);
  const bool upper = node.flag("upper", true);
  return select(compare(Function::less_equal, upper ? zero : height, upper ? height : zero), x,
                scalar_of(0, x.type()));
}

}  // namespace

void add_constant_ops(OpTable& table) {
  table.add("Constant", import_constant);
  table.add("ConstantOfShape", import_constant_of_shape);
  table.add("Shape", import_shape);
  table.add("Size",
            [](OnnxNode& node) { return reshape(integers({node.input(0).elements()}), {}); });
  table.add("Range", import_range);
  table.add("HammingWindow", import_hamming_window);
  table.add("HannWindow", [](OnnxNode& node) { return cosine_window(node, {0.5, -0.5}); });
  table.add("BlackmanWindow",
            [](OnnxNode& node) { return cosine_window(node, {0.42, -0.5, 0.08}); });
  table.add("EyeLike", import_eye_like);
  table.add("Trilu", import_trilu);
}

}  // namespace pipit::compiler
