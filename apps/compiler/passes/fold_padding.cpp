#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

/// Takes the zeros on one spatial axis of the convolution's input into its window.
bool take_zeros(Node& convolution) {
  const Node* concat = made_by(convolution.inputs[0], Kind::concat);
  if (concat == nullptr || concat->attributes.axis < 2) return false;
  const int axis = concat->attributes.axis;
  WindowAxis window = convolution.attributes.window[axis - 2];
  Value image;
  for (const Value& part : concat->inputs) {
    if (uniform_value(part) == 0.0) {
      (image ? window.pad_end : window.pad_begin) += static_cast<int32_t>(part.extent(axis));
    } else if (std::exchange(image, part)) {
      return false;
    }
  }
  // Fast kernels expect every window to touch the image.
  if (!image || std::max(window.pad_begin, window.pad_end) >= window.span()) return false;
  convolution.inputs[0] = image;
  convolution.attributes.window[axis - 2] = window;
  return true;
}

// Not for pools: their own padding is ignored, where zeros would count.
Value fold_zeros(const Node& node) {
  if (!node.is(Op::convolution)) return {};
  Node padded = clone(node);
  bool has_changed = false;
  while (take_zeros(padded)) has_changed = true;
  return has_changed ? emit(padded)[0] : Value{};
}

}  // namespace

void fold_padding(Graph& graph) { graph.rewrite(fold_zeros); }

}  // namespace pipit::compiler
