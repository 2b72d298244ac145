#include "apps/compiler/graph/arithmetic.h"
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/passes/match.h"
#include "apps/compiler/passes/passes.h"

namespace pipit::compiler {
namespace {

/// The step that makes `value`, if it can take one more stage.
const Node* host_of(const Value& value) {
  const Node* node = value && value.is_private() ? made_by(value, Kind::step) : nullptr;
  return node != nullptr && takes_epilogue(node->op) && node->epilogue.size() < max_stages
             ? node
             : nullptr;
}

// A broadcast is a node of its own, so an operand that enlarges the result never finds a host.
Value fuse_epilogue(const Node& node) {
  if (only_stage(node.output()) == nullptr) return {};
  StageOf<Value> stage = node.epilogue[0];
  const Node *host = host_of(node.inputs[0]), *other = host_of(stage.operand);
  // Of two hosts the later one takes it, as the earlier one's result is ready by then.
  if (other != nullptr &&
      (host == nullptr || (other->serial > host->serial && is_commutative(stage.function)))) {
    host = other;
    stage.operand = node.inputs[0];
    stage.swapped = !is_commutative(stage.function);
  }
  if (host == nullptr) return {};
  Node fused = clone(*host);
  fused.epilogue.push_back(stage);
  absorb(*host);
  return emit(fused)[0];
}

}  // namespace

void fuse_epilogues(Graph& graph) { graph.rewrite(fuse_epilogue); }

}  // namespace pipit::compiler
