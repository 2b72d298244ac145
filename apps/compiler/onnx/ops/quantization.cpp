#include "apps/compiler/onnx/ops/quantization.h"

#include <cmath>

#include "apps/compiler/graph/emit.h"
#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

/// A scale or zero point, shaped to broadcast over the node's data.
Value parameter(OnnxNode& node, int index) {
  const Value x = node.input(0), values = node.input(index);
  const int64_t block = node.integer("block_size", 0);
  node.ignore({"axis"});
  if (values.elements() == 1) return reshape(values, {});
  const int axis = node.axis(x.rank(), 1);
  if (block <= 0) return broadcast(along_axis(values, axis, x.rank()), x.shape());
  const Value blocks = iota(x.extent(axis)) / static_cast<double>(block);
  return broadcast(gather(values, {axis}, {along_axis(blocks, axis, x.rank())}), x.shape());
}

/// If one scale and zero point are known for the whole tensor.
std::optional<Quantization> quantization_of(const Scaling& scaling) {
  const auto scale = uniform_value(scaling.scale),
             zero = scaling.zero_point ? uniform_value(scaling.zero_point) : 0;
  if (!scale || !zero) return std::nullopt;
  return Quantization{static_cast<float>(*scale), static_cast<int32_t>(*zero)};
}

/// Signed bytes stand for the same values as unsigned ones that are 128 higher.
Grid grid_for(DataType type, const std::optional<Quantization>& known) {
  const bool is_byte = type == DataType::i8 || type == DataType::u8;
  // Within these, no step or inverse of one leaves the range of f32.
  const bool has_scale = known && known->scale > 1e-30F && known->scale < 1e30F;
  if (!is_byte || !has_scale) return {};
  return {known->scale, known->zero_point + (type == DataType::i8 ? 128 : 0)};
}

/// Looks through what only picks among integers, as operator-form models have it between layers.
Value reading_of(const Value& integers, const Quantization& quantization, int depth = 16) {
  if (const Value known = integers.reading(quantization)) return known;
  const Node* node = depth > 0 ? integers->producer : nullptr;
  if (node == nullptr) return {};
  // A pool of bytes is imported as one of reals, between two casts.
  const Node* const pool = node->is(Op::cast) ? made_by(node->inputs[0], Op::pool) : nullptr;
  const Node* const widening = pool != nullptr && pool->attributes.reduction == Reduction::maximum
                                   ? made_by(pool->inputs[0], Op::cast)
                                   : nullptr;
  if (node->kind == Kind::step &&
      (widening == nullptr || widening->inputs[0].type() != integers.type()))
    return {};
  Node twin = widening != nullptr ? *pool : *node;
  if (widening != nullptr) twin.inputs = widening->inputs;
  for (Value& input : twin.inputs) {
    input = input.constant() != nullptr
                ? (cast(input, DataType::f32) - quantization.zero_point) * quantization.scale
                : reading_of(input, quantization, depth - 1);
    if (!input) return {};
  }
  twin.outputs = {new_output(DataType::f32, integers.shape())};
  Value real = emit(twin)[0];
  integers.set_reading(quantization, real);
  return real;
}

Value import_quantize(OnnxNode& node) {
  node.ignore({"saturate"});  // it concerns 8-bit reals only
  require(node.entry(1).declared_type == DataType::f32 && node.integer("precision", 0) <= 1,
          "dividing in 16 bits is not supported");
  const int64_t asked = node.integer("output_dtype", 0);
  const Value scale = parameter(node, 1);
  const Value zero_point = node.has_input(2)
                               ? parameter(node, 2)
                               : scalar_of(0, asked != 0 ? from_onnx_type(asked) : DataType::u8);
  return quantize(cast(node.input(0), DataType::f32), {scale, zero_point});
}

Value import_dequantize(OnnxNode& node) {
  const Value x = node.input(0), scale = parameter(node, 1);
  const Value zero_point = node.has_input(2) ? parameter(node, 2) : scalar_of(0, x.type());
  const int64_t asked = node.integer("output_dtype", 0);
  node.declare_type(asked != 0 ? from_onnx_type(asked) : node.entry(1).declared_type);
  return dequantize(x, {scale, zero_point});
}

Values import_dynamic(OnnxNode& node) {
  const auto [integers, scaling] = quantize_dynamically(node.input(0));
  return {integers, scaling.scale, scaling.zero_point};
}

}  // namespace

Value quantize(const Value& x, const Scaling& scaling) {
  const DataType type = scaling.zero_point.type();
  require(type >= DataType::i8 && type <= DataType::u16, "quantizing to {} is not supported",
          fb::EnumNameDataType(type));
  const float levels = std::exp2(8.0F * static_cast<float>(element_bytes(type)));
  const float lowest = type == DataType::i8 || type == DataType::i16 ? -levels / 2 : 0;
  const Value steps =
      apply(Function::round, x / scaling.scale) + cast(scaling.zero_point, DataType::f32);
  Value result = cast(apply({Function::clip, lowest, lowest + levels - 1}, steps), type);
  const auto known = result->quantization = quantization_of(scaling);
  if (const Grid grid = grid_for(type, known); grid && x.constant() == nullptr)
    result.set_reading(known.value(), rounded(x, grid));
  return result;
}

Value dequantize(const Value& integers, const Scaling& scaling) {
  require(integers.type() >= DataType::i8 && integers.type() <= DataType::i32,
          "dequantizing {} is not supported", fb::EnumNameDataType(integers.type()));
  require(!scaling.zero_point || scaling.zero_point.type() == integers.type(),
          "the zero point has another type than its data");
  const auto known = quantization_of(scaling);
  // The caller's own tensor has the scale that the model reads it with, through views.
  constexpr int most_views = 64;  // or a chain that is read at every link would take quadratic time
  Value origin = integers;
  for (int views = 0;
       views < most_views && origin->producer != nullptr && origin->producer->is_view(); ++views)
    origin = origin->producer->inputs[0];
  if (!origin->quantization) origin->quantization = known;

  const Grid grid = integers.constant() == nullptr ? grid_for(integers.type(), known) : Grid{};
  Value real = grid ? reading_of(integers, known.value()) : Value{};
  if (!real) {
    real = cast(integers, DataType::f32);
    real = (scaling.zero_point ? real - cast(scaling.zero_point, DataType::f32) : real) *
           scaling.scale;
  }
  if (!grid) return real;
  integers.set_reading(known.value(), real = rounded(real, grid));
  return real;
}

std::pair<Value, Scaling> quantize_dynamically(const Value& x) {
  using enum Function;
  const auto bound = [&](Reduction reduction, Function with_zero) {
    return apply(with_zero, reshape(reduce(x, axis_range(0, x.rank()), reduction), {}), 0);
  };
  const Value low = bound(Reduction::minimum, minimum),
              range = bound(Reduction::maximum, maximum) - low;
  // Any scale serves a tensor of zeros.
  const Value scale = select(compare(equal, range, scalar_of(0, DataType::f32)),
                             scalar_of(1, DataType::f32), range / 255);
  const Grid whole{1, 0};
  const Value zero_point = rounded(apply(negate, low) / scale, whole),
              steps = rounded(apply(round, x / scale) + zero_point, whole);
  const Value integers = cast(steps, DataType::u8);
  integers.set_reading({}, steps);
  return {integers, {scale, cast(zero_point, DataType::u8)}};
}

void add_quantization_ops(OpTable& table) {
  for (const auto* name : {"QuantizeLinear", "com.microsoft.QuantizeLinear"})
    table.add(name, import_quantize);
  for (const auto* name : {"DequantizeLinear", "com.microsoft.DequantizeLinear"})
    table.add(name, import_dequantize);
  table.add("DynamicQuantizeLinear", import_dynamic);
}

}  // namespace pipit::compiler
