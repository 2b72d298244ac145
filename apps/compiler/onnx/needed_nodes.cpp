#include "apps/compiler/onnx/needed_nodes.h"

#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "apps/compiler/graph/refusal.h"

namespace pipit::compiler {
namespace {

/// The names that a node reads, those that its branches take from around them included.
std::vector<std::string_view> names_read_by(const onnx::NodeProto& node) {
  std::vector<std::string_view> names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    const onnx::GraphProto& branch = attribute.g();
    std::unordered_set<std::string_view> local;
    std::vector<std::string_view> read;
    for (const auto& input : branch.input()) local.insert(input.name());
    for (const auto& initializer : branch.initializer()) local.insert(initializer.name());
    for (const auto& output : branch.output()) read.emplace_back(output.name());
    for (const onnx::NodeProto& inner : branch.node()) {
      local.insert(inner.output().begin(), inner.output().end());
      std::ranges::copy(names_read_by(inner), std::back_inserter(read));
    }
    std::ranges::copy_if(read, std::back_inserter(names),
                         [&](std::string_view name) { return !local.contains(name); });
  }
  return names;
}

}  // namespace

std::vector<const onnx::NodeProto*> needed_nodes(const NodeList& nodes,
                                                 const std::vector<std::string>& wanted) {
  std::unordered_map<std::string_view, int> producers;
  for (int index = 0; index < nodes.size(); ++index) {
    for (const std::string& output : nodes[index].output()) {
      require(output.empty() || producers.emplace(output, index).second,
              "two nodes make tensor \"{}\"", output);
    }
  }

  std::vector<std::vector<int>> readers(nodes.size());
  std::vector<int> waiting_for(nodes.size(), -1), needed;
  const auto need = [&](std::string_view name) {
    const auto found = producers.find(name);
    if (found == producers.end()) return -1;
    if (waiting_for[found->second] < 0) {
      waiting_for[found->second] = 0;
      needed.push_back(found->second);
    }
    return found->second;
  };
  std::ranges::for_each(wanted, need);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (size_t next = 0; next < needed.size();) {
    const int index = needed[next++];
    for (const std::string_view name : names_read_by(nodes[index])) {
      if (const int producer = need(name); producer >= 0) {
        readers[producer].push_back(index);
        ++waiting_for[index];
      }
    }
    if (waiting_for[index] == 0) ready.push(index);
  }

  std::vector<const onnx::NodeProto*> order;
  while (!ready.empty()) {
    const int index = ready.top();
    ready.pop();
    order.push_back(&nodes[index]);
    for (const int reader : readers[index]) {
      if (--waiting_for[reader] == 0) ready.push(reader);
    }
  }
  require(order.size() == needed.size(), "the graph has a cycle");
  return order;
}

}  // namespace pipit::compiler
