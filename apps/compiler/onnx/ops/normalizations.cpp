#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

using enum Function;

Value per_channel(OnnxNode& node, int index) {
  const Value x = node.input(0), values = node.input(index);
  const bool is_one_channel = x.rank() == 1;
  const int64_t channels = is_one_channel ? 1 : x.extent(1);
  require(values.elements() == channels, "input {} has {} values for {} channels", index,
          values.elements(), channels);
  return along_axis(cast(values, x.type()), is_one_channel ? 0 : 1, x.rank());
}

Value import_batch_normalization(OnnxNode& node) {
  node.ignore({"momentum"});
  const bool makes_statistics = std::ranges::any_of(
      axis_range(1, node.output_count()), [&](int index) { return node.has_output(index); });
  const bool is_training =
      node.opset() < 7 ? !node.flag("is_test")
                       : node.flag("training_mode") || (node.opset() < 14 && makes_statistics);
  require(!is_training, "training mode is not supported");
  require(node.flag("spatial", true), "statistics for each pixel are not supported");
  const Value scale =
      per_channel(node, 1) / apply(sqrt, per_channel(node, 4) + node.real("epsilon", 1e-5F));
  return node.input(0) * scale + (per_channel(node, 2) - per_channel(node, 3) * scale);
}

Value import_instance_normalization(OnnxNode& node) {
  const Value x = node.input(0);
  const Value normal =
      normalize(Op::normalize, x, axis_range(2, x.rank()), node.real("epsilon", 1e-5F));
  return normal * per_channel(node, 1) + per_channel(node, 2);
}

// Scale and bias are per group in opset 18, and per channel from opset 21 on.
Value import_group_normalization(OnnxNode& node) {
  node.ignore({"stash_type"});
  const Value x = node.input(0);
  const int64_t groups = node.integer("num_groups");
  require(groups > 0 && x.extent(1) % groups == 0, "{} groups do not divide {} channels", groups,
          x.extent(1));
  const Value grouped =
      reshape(x, {x.extent(0), groups, x.extent(1) / groups, extent_of(x.shape(), 2, x.rank())});
  const Value normal = normalize(Op::normalize, grouped, {2, 3}, node.real("epsilon", 1e-5F));
  const Shape shape{groups, node.opset() < 21 ? 1 : grouped.extent(2), 1};
  return reshape(normal * reshape(node.input(1), shape) + reshape(node.input(2), shape), x.shape());
}

Values import_layer_normalization(OnnxNode& node) {
  node.ignore({"stash_type"});  // it asks for f32 at least, which all arithmetic has
  const Value x = node.input(0);
  const Axes axes = axis_range(node.axis(x.rank(), -1), x.rank());
  const float epsilon = node.real("epsilon", 1e-5F);
  const bool is_centred = node.op_type() == "LayerNormalization";
  Value y =
      normalize(is_centred ? Op::normalize : Op::rms_normalize, x, axes, epsilon) * node.input(1);
  if (node.has_input(2)) y = y + node.input(2);
  if (node.output_count() == 1 || !is_centred) return {y};
  const Value mean = reduce(x, axes, Reduction::mean);
  const Value variance = reduce(apply(square, x - mean), axes, Reduction::mean);
  return {y, mean, apply(reciprocal, apply(sqrt, variance + epsilon))};
}

Value import_lp_normalization(OnnxNode& node) {
  const Value x = node.input(0), zero = scalar_of(0, x.type());
  const int64_t p = node.integer("p", 2);
  require(p == 1 || p == 2, "p is 1 or 2");
  const Value total =
      reduce(apply(p == 1 ? abs : square, x), {node.axis(x.rank(), -1)}, Reduction::sum);
  return x / select(compare(equal, total, zero), scalar_of(1, x.type()),
                    p == 1 ? total : apply(sqrt, total));
}

// The channels become the pixels of a pool with one channel.
Value import_lrn(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t size = node.integer("size");
  require(size > 0 && size <= max_elements && x.rank() >= 2,
          "it takes an image, and a size above 0");
  const auto width = static_cast<int32_t>(size);
  const Value squares =
      reshape(apply(square, x), {x.extent(0), 1, x.extent(1), extent_of(x.shape(), 2, x.rank())});
  Attributes pool{.reduction = Reduction::mean, .count_padding = true};
  pool.window.push_back({.size = width, .pad_begin = (width - 1) / 2, .pad_end = width / 2});
  pool.window.push_back({});
  const Value mean = reshape(real_layer(Op::pool, {squares}, squares.shape(), pool), x.shape());
  return x / apply(power, mean * node.real("alpha", 1e-4F) + node.real("bias", 1),
                   node.real("beta", 0.75F));
}

}  // namespace

void add_normalization_ops(OpTable& table) {
  table.add("BatchNormalization", import_batch_normalization);
  table.add("InstanceNormalization", import_instance_normalization);
  table.add("GroupNormalization", import_group_normalization);
  for (const std::string_view op :
       {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}) {
    table.add(op, import_layer_normalization);
  }
  table.add("LpNormalization", import_lp_normalization);
  table.add("LRN", import_lrn);
}

}  // namespace pipit::compiler
