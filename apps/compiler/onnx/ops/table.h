// The table of ONNX ops. Each file of this folder adds the rows for one family.
#pragma once

#include <functional>

#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/budget.h"
#include "apps/compiler/graph/layers.h"
#include "apps/compiler/graph/views.h"
#include "apps/compiler/onnx/node.h"

namespace pipit::compiler {

using OpImporter = std::function<std::vector<Entry>(OnnxNode&)>;

/// Null for an op that the table lacks. Ops of other domains are named `domain.Op`.
const OpImporter* find_importer(std::string_view op);

class OpTable {
 public:
  /// `import` takes the node, and returns a Value, the Values of its outputs, or an Entry.
  template <class Import>
  void add(std::string_view op, const Import& import) {
    rows_[op] = [import](OnnxNode& node) { return entries_of(node, import(node)); };
  }

  const OpImporter* find(std::string_view op) const;

 private:
  static std::vector<Entry> entries_of(const OnnxNode& node, const Values& outputs);
  static std::vector<Entry> entries_of(const OnnxNode& node, const Value& output);
  static std::vector<Entry> entries_of(const OnnxNode& node, const Entry& output);

  std::map<std::string_view, OpImporter> rows_;
};

void add_constant_ops(OpTable& table);
void add_elementwise_ops(OpTable& table);
void add_shape_ops(OpTable& table);
void add_indexing_ops(OpTable& table);
void add_reduction_ops(OpTable& table);
void add_normalization_ops(OpTable& table);
void add_matrix_ops(OpTable& table);
void add_attention_ops(OpTable& table);
void add_window_ops(OpTable& table);
void add_resize_ops(OpTable& table);
void add_recurrent_ops(OpTable& table);
void add_quantization_ops(OpTable& table);
void add_quantized_layers(OpTable& table);
void add_sequence_ops(OpTable& table);

/// What Conv makes of these operands under the node's attributes, without a bias. They are f32 or
/// i32.
Value convolution(OnnxNode& node, const Value& x, const Value& weights);

/// The activation that an attribute names. `parameter` gives its alpha (0) or beta (1)
/// when asked, or else the fallback.
Activation named_activation(std::string_view name,
                            const std::function<float(int which, float fallback)>& parameter);

/// `x` with axes of 1 added behind, so that it broadcasts from `axis` of a tensor of `rank` on.
Value aligned_at(const Value& x, int axis, int rank);

}  // namespace pipit::compiler
