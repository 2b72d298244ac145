// QuantizeLinear and DequantizeLinear, as exact arithmetic in f32.
#include <cmath>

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

/// Records a scale that holds for the whole tensor, for the callers of the compiled model.
void note_scale(const Value& quantized, const Value& scale, const Value& zero_point) {
  const auto known_scale = uniform_value(scale), known_zero = uniform_value(zero_point);
  if (known_scale && known_zero) {
    quantized->quantization =
        Quantization{static_cast<float>(*known_scale), static_cast<int32_t>(*known_zero)};
  }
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
  const DataType type = zero_point.type();
  require(type >= DataType::i8 && type <= DataType::u16, "quantizing to {} is not supported",
          fb::EnumNameDataType(type));
  const float levels = std::exp2(8.0F * static_cast<float>(element_bytes(type)));
  const float lowest = type == DataType::i8 || type == DataType::i16 ? -levels / 2 : 0;
  const Value steps = apply(Function::round, cast(node.input(0), DataType::f32) / scale) +
                      cast(zero_point, DataType::f32);
  Value result = cast(apply({Function::clip, lowest, lowest + levels - 1}, steps), type);
  note_scale(result, scale, zero_point);
  return result;
}

Value import_dequantize(OnnxNode& node) {
  const Value x = node.input(0), scale = parameter(node, 1);
  const Value zero_point = node.has_input(2) ? parameter(node, 2) : scalar_of(0, x.type());
  const int64_t asked = node.integer("output_dtype", 0);
  node.declare_type(asked != 0 ? from_onnx_type(asked) : node.entry(1).declared_type);
  // The caller's own tensor has the scale that the model reads it with, through any views.
  Value origin = x;
  while (origin->producer != nullptr && origin->producer->is_view())
    origin = origin->producer->inputs[0];
  if (!origin->quantization) note_scale(origin, scale, zero_point);
  return (cast(x, DataType::f32) - cast(zero_point, DataType::f32)) * scale;
}

}  // namespace

void add_quantization_ops(OpTable& table) {
  table.add("QuantizeLinear", import_quantize);
  table.add("DequantizeLinear", import_dequantize);
}

}  // namespace pipit::compiler
