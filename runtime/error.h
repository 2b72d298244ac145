#pragma once

#include <charconv>
#include <concepts>
#include <string_view>

#include "pipit/pipit.h"

namespace pipit {

/// Appends to a caller's error, which may be null, and cuts what does not fit.
/// It avoids snprintf, which links malloc on bare metal.
class Message {
 public:
  /// Continues after the text that `error` already holds.
  explicit Message(pipit_error* error) : error_(error) {}

  Message& operator<<(std::string_view text);
  Message& operator<<(const pipit_shape& shape);

  Message& operator<<(std::integral auto number) {
    char digits[24];
    return *this << std::string_view(digits, std::to_chars(digits, digits + 24, number).ptr);
  }

 private:
  pipit_error* error_;
};

/// Writes `parts` into `error` and returns `status`.
template <class... Parts>
pipit_status fail(pipit_error* error, pipit_status status, const Parts&... parts) {
  if (error != nullptr) error->message[0] = '\0';
  Message message(error);
  (message << ... << parts);
  return status;
}

}  // namespace pipit

/// Returns from the enclosing function when `call` fails.
#define PIPIT_TRY(call)                                                     \
  do {                                                                      \
    if (const pipit_status tried = (call); tried != PIPIT_OK) return tried; \
  } while (false)
