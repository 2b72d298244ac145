#pragma once

#include <memory>

namespace pipit {

template <auto Destroy>
struct DestroyWith {
  template <class Handle>
  void operator()(Handle handle) const {
    Destroy(handle);
  }
};

/// Owns a C handle, which is a pointer type.
template <class Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, DestroyWith<Destroy>>;

/// Passes an owner to a C function that returns a handle through a pointer, as C++23's out_ptr
/// does.
template <class AnyOwner>
class Out {
 public:
  explicit Out(AnyOwner& owner) : owner_(owner) {}
  Out(const Out&) = delete;
  Out& operator=(const Out&) = delete;
  ~Out() { owner_.reset(handle_); }

  operator typename AnyOwner::pointer*() { return &handle_; }

 private:
  AnyOwner& owner_;
  typename AnyOwner::pointer handle_ = nullptr;
};

}  // namespace pipit
