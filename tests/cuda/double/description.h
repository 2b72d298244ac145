#pragma once

#include <cudnn.h>

#include <cstring>
#include <map>
#include <vector>

namespace pipit::stand_in {

/// A backend descriptor: its attributes as they were set, with copies of the descriptors in them.
struct Description {
  using Name = cudnnBackendAttributeName_t;

  cudnnBackendDescriptorType_t type{};
  std::map<Name, std::vector<std::byte>> values;
  std::map<Name, std::vector<Description>> parts;

  const Description& part(Name name) const { return parts.at(name).at(0); }

  template <class T = int64_t>
  std::vector<T> list(Name name) const {
    std::vector<T> items(values.at(name).size() / sizeof(T));
    std::memcpy(static_cast<void*>(items.data()), values.at(name).data(), values.at(name).size());
    return items;
  }

  template <class T>
  T get(Name name, T fallback = {}) const {
    return values.contains(name) ? list<T>(name).at(0) : fallback;
  }
};

/// Runs an operation graph as cuDNN's manual defines it, on the tensors at `addresses`, by their
/// ids.
void evaluate(const Description& graph, const std::map<int64_t, void*>& addresses);

}  // namespace pipit::stand_in
