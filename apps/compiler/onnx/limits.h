// How large an ONNX model may be. schema/tensor.h bounds a tensor, and graph/budget.h the folding.
#pragma once

#include <cstdint>

namespace pipit::compiler {

/// Protobuf reads no more.
inline constexpr int64_t max_onnx_bytes = INT32_MAX;
/// Of all the files of external data together.
inline constexpr int64_t max_external_bytes = int64_t{32} << 30;
/// Of the file's messages and texts. Each takes two bytes there, and up to 300 once parsed.
inline constexpr int64_t max_fields = 10'000'000;

/// In the file, and again with its functions inlined.
inline constexpr int64_t max_nodes = 250'000;
/// Of Pipit's own graph, in which an ONNX node may be several.
inline constexpr int64_t max_lowered_nodes = 2 * max_nodes;
/// The inputs and outputs of all nodes, and the tensors of all sequences.
inline constexpr int64_t max_operands = 16 * max_nodes;
/// The inputs or outputs of one node, or the tensors of one sequence.
inline constexpr int64_t max_list_length = 65'536;
/// Of branches and calls of functions.
inline constexpr int max_nesting = 64;

}  // namespace pipit::compiler
