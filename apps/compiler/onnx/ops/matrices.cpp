#include <cmath>

#include "apps/compiler/onnx/ops/einsum.h"
#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

/// Input `index`, transposed as the attributes that end in `letter` say.
Value matrices(OnnxNode& node, int index, const std::string& letter) {
  Value x = node.input(index);
  if (node.op_type() == "FusedMatMul" && node.flag("transBatch" + letter)) {
    for (int axis = 0; axis < x.rank() - 2; ++axis) x = swap_axes(x, axis, axis + 1);
  }
  return node.flag("trans" + letter) && x.rank() > 1 ? swap_axes(x, x.rank() - 2, x.rank() - 1) : x;
}

Value scaled(const Value& x, float factor) {
  require(is_floating(x.type()) || factor == std::trunc(factor),
          "a fractional factor on integers is not supported");
  return x * factor;
}

Value scaled_product(OnnxNode& node) {
  const Value a = matrices(node, 0, "A");
  return scaled(matmul(a, matrices(node, 1, "B")), node.real("alpha", 1));
}

Value import_gemm(OnnxNode& node) {
  if (node.opset() < 7) node.ignore({"broadcast"});
  require(node.input(0).rank() == 2 && node.input(1).rank() == 2, "it takes two matrices");
  const Value product = scaled_product(node);
  const float beta = node.real("beta", 1);
  const Value addend = node.optional_input(2);
  return addend && beta != 0 ? product + broadcast(scaled(addend, beta), product.shape()) : product;
}

Value import_fused_gemm(OnnxNode& node) {
  const auto parameter = [&](int which, float fallback) {
    return node.real(which == 0 ? "activation_alpha" : "activation_beta", fallback);
  };
  return apply(named_activation(node.text("activation"), parameter), import_gemm(node));
}

}  // namespace

void add_matrix_ops(OpTable& table) {
  table.add("MatMul", [](OnnxNode& node) { return matmul(node.input(0), node.input(1)); });
  table.add("Gemm", import_gemm);
  table.add("Einsum", [](OnnxNode& node) { return einsum(node.text("equation"), node.inputs()); });
  table.add("com.microsoft.FusedGemm", import_fused_gemm);
  table.add("com.microsoft.FusedMatMul", scaled_product);
}

}  // namespace pipit::compiler
