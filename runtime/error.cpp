#include "runtime/error.h"

#include <algorithm>
#include <cstring>

namespace pipit {

Message& Message::operator<<(std::string_view text) {
  if (error_ == nullptr) return *this;
  const size_t used = std::strlen(error_->message);
  const size_t count = std::min(text.size(), sizeof error_->message - 1 - used);
  *std::copy_n(text.data(), count, error_->message + used) = '\0';
  return *this;
}

Message& Message::operator<<(const pipit_shape& shape) {
  *this << "[";
  for (int axis = 0; axis < std::min<int>(shape.rank, PIPIT_MAX_RANK); ++axis) {
    *this << (axis == 0 ? "" : ", ") << shape.dims[axis];
  }
  return *this << "]";
}

}  // namespace pipit
