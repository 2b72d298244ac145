#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {

const OpImporter* find_importer(std::string_view op) {
  static const OpTable table = [] {
    OpTable rows;
    for (const auto add_family :
         {add_constant_ops, add_elementwise_ops, add_shape_ops, add_indexing_ops, add_reduction_ops,
          add_normalization_ops, add_matrix_ops, add_attention_ops, add_window_ops, add_resize_ops,
          add_recurrent_ops, add_quantization_ops, add_quantized_layers, add_sequence_ops}) {
      add_family(rows);
    }
    return rows;
  }();
  return table.find(op);
}

const OpImporter* OpTable::find(std::string_view op) const {
  const auto found = rows_.find(op);
  return found == rows_.end() ? nullptr : &found->second;
}

std::vector<Entry> OpTable::entries_of(const OnnxNode& node, const Values& outputs) {
  std::vector<Entry> entries;
  for (const Value& output : outputs) entries.push_back(node.as_entry(output));
  return entries;
}

std::vector<Entry> OpTable::entries_of(const OnnxNode& node, const Value& output) {
  return {node.as_entry(output)};
}

std::vector<Entry> OpTable::entries_of(const OnnxNode& /*node*/, const Entry& output) {
  return {output};
}

}  // namespace pipit::compiler
