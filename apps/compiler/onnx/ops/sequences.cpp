// Sequences exist at compile time only, as lists of tensors. PyTorch exports use them for chunks.
#include "apps/compiler/onnx/limits.h"
#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

Entry sequence_of(Values items) {
  return {.sequence = std::make_shared<const Values>(std::move(items))};
}

void require_length(int64_t length) {
  require_within("the length of a sequence", length, max_list_length);
}

int position_in(OnnxNode& node, int index, const Values& items) {
  return resolve_axis(node.constant_integer(index), static_cast<int>(items.size()));
}

Entry import_insert(OnnxNode& node) {
  Values items = node.sequence(0);
  require_length(std::ssize(items) + 1);
  const bool at_end = !node.has_input(2) || node.constant_integer(2) == std::ssize(items);
  items.insert(at_end ? items.end() : items.begin() + position_in(node, 2, items), node.input(1));
  return sequence_of(items);
}

Entry import_split(OnnxNode& node) {
  const Value x = node.input(0);
  const int axis = node.axis(x.rank(), 0);
  const bool drops_axis = !node.flag("keepdims", true) && !node.has_input(1);
  const bool lists_sizes = node.has_input(1) && node.input(1).rank() > 0;
  Shape sizes = node.has_input(1) ? node.constant(1).values<int64_t>() : Shape{1};
  if (!lists_sizes) {
    const int64_t size = sizes[0];
    require(size > 0, "the size of a part is above 0");
    require_length(x.extent(axis) / size);
    sizes.assign(x.extent(axis) / size, size);
    if (x.extent(axis) % size != 0) sizes.push_back(x.extent(axis) % size);
  }
  require_length(std::ssize(sizes));
  Values parts = split(x, axis, sizes);
  if (drops_axis)
    std::ranges::transform(parts, parts.begin(),
                           [&](const Value& part) { return squeeze(part, axis); });
  return sequence_of(parts);
}

Value import_concat(OnnxNode& node) {
  Values items = node.sequence(0);
  require(!items.empty(), "the sequence is empty");
  const bool stacks = node.flag("new_axis");
  const int axis = node.axis(items[0].rank() + (stacks ? 1 : 0));
  for (Value& item : items) {
    require(item.rank() >= axis, "the tensors differ in rank");
    if (stacks) item = unsqueeze(item, axis);
  }
  return concat(items, axis);
}

}  // namespace

void add_sequence_ops(OpTable& table) {
  table.add("SequenceConstruct", [](OnnxNode& node) { return sequence_of(node.inputs()); });
  table.add("SequenceEmpty", [](OnnxNode& node) {
    node.ignore({"dtype"});
    return sequence_of({});
  });
  table.add("SequenceAt", [](OnnxNode& node) {
    const Values& items = node.sequence(0);
    return items[position_in(node, 1, items)];
  });
  table.add("SequenceLength",
            [](OnnxNode& node) { return reshape(integers({std::ssize(node.sequence(0))}), {}); });
  table.add("SequenceErase", [](OnnxNode& node) {
    Values items = node.sequence(0);
    items.erase(items.begin() + (node.has_input(1)
                                     ? position_in(node, 1, items)
                                     : resolve_axis(-1, static_cast<int>(items.size()))));
    return sequence_of(items);
  });
  table.add("SequenceInsert", import_insert);
  table.add("SplitToSequence", import_split);
  table.add("ConcatFromSequence", import_concat);
}

}  // namespace pipit::compiler
