#include "apps/cli/describe.h"

#include "apps/cli/session.h"

namespace pipit::cli {

std::string describe(const Step& step) {
  std::string text = fb::EnumNameOp(step.op);
  if (step.op == Op::pool || step.op == Op::reduce)
    text += fmt::format(" {}", fb::EnumNameReduction(step.reduction));
  for (const WindowAxis& axis : step.window)
    text += fmt::format("{}{}", &axis == step.window.begin() ? " " : "x", axis.size);
  if (!step.window.empty() && step.window[0].stride > 1)
    text += fmt::format("/{}", step.window[0].stride);
  if (step.groups > 1) text += fmt::format(" in {} groups", step.groups);
  for (const Stage& stage : step.epilogue)
    text += fmt::format(" +{}", fb::EnumNameFunction(stage.function));
  return fmt::format("{} -> {}{}", text, shape_of(step.output()),
                     step.output().grid ? " as bytes" : "");
}

std::string nodes_of(const fb::Step& step) {
  Strings names;
  for (int index = 0; index < size_of(step.nodes()); ++index)
    names.push_back(step.nodes()->Get(index)->str());
  return fmt::format("{}", fmt::join(names, ", "));
}

double operations_of(const Step& step) {
  if (!has_weights(step.op)) return 0;
  const Tensor &input = step.inputs[0], &output = step.output();
  if (step.op == Op::matmul)
    return 2.0 * static_cast<double>(output.elements()) * input.shape[input.rank - 1];
  const Tensor& windows = step.op == Op::convolution ? output : input;
  return 2.0 * static_cast<double>(windows.elements()) / windows.shape[1] *
         static_cast<double>(step.inputs[1].elements());
}

std::string describe_bytes(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (bytes < 1000) return fmt::format("{} B", bytes);
  return bytes < 1'000'000 ? fmt::format("{:.1f} kB", size / 1e3)
                           : fmt::format("{:.1f} MB", size / 1e6);
}

}  // namespace pipit::cli
