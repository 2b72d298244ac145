#pragma once

#include <span>
#include <utility>

#include "platforms/cuda/libraries.h"

namespace pipit::cuda {

/// Owns a descriptor of cuDNN's backend API. The first failure sticks, and a descriptor that is
/// given a failed one fails too, so a whole graph is built and then checked once.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  Descriptor() = default;
  Descriptor(const Cudnn& cudnn, cudnnBackendDescriptorType_t type)
      : cudnn_(&cudnn), status_(cudnn.cudnnBackendCreateDescriptor(type, &handle_)) {}
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(cudnn_, other.cudnn_);
    std::swap(handle_, other.handle_);
    std::swap(status_, other.status_);
    return *this;
  }
  ~Descriptor() {
    if (handle_ != nullptr) cudnn_->cudnnBackendDestroyDescriptor(handle_);
  }

  explicit operator bool() const { return status_ == CUDNN_STATUS_SUCCESS; }
  cudnnStatus_t status() const { return status_; }
  cudnnBackendDescriptor_t get() const { return handle_; }

  template <class T>
  Descriptor& set_all(Name name, Type type, std::span<const T> values) {
    if (*this)
      status_ = cudnn_->cudnnBackendSetAttribute(handle_, name, type, std::ssize(values),
                                                 static_cast<const void*>(values.data()));
    return *this;
  }
  template <class T>
  Descriptor& set(Name name, Type type, const T& value) {
    return set_all(name, type, std::span(&value, 1));
  }
  Descriptor& set(Name name, const Descriptor& other) {
    if (*this) status_ = other.status_;
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.handle_);
  }
  Descriptor& finalize() {
    if (*this) status_ = cudnn_->cudnnBackendFinalize(handle_);
    return *this;
  }

  /// How many values were read, or how many there are if `values` is empty; -1 on a failure.
  template <class T>
  int64_t get_all(Name name, Type type, std::span<T> values) const {
    int64_t count = 0;
    const bool ok = *this && cudnn_->cudnnBackendGetAttribute(
                                 handle_, name, type, std::ssize(values), &count,
                                 static_cast<void*>(values.data())) == CUDNN_STATUS_SUCCESS;
    return ok ? count : -1;
  }

 private:
  const Cudnn* cudnn_ = nullptr;
  cudnnBackendDescriptor_t handle_ = nullptr;
  cudnnStatus_t status_ = CUDNN_STATUS_NOT_INITIALIZED;
};

/// What cuDNN plans for: a handle on a GPU, or a description of a GPU that is not there.
struct PlanTarget {
  Descriptor::Type type = CUDNN_TYPE_HANDLE;
  void* value = nullptr;
  /// Whichever of these two descriptors takes the target, and the execution plan.
  bool is_for_heuristics = false;
  Descriptor::Name name{};
  Descriptor::Name name_in_plan{};
};

}  // namespace pipit::cuda
