#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace pipit::compiler {

/// Why a model cannot be compiled and, where we know, what the user can do about it.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& what, std::string remedy = {})
      : std::runtime_error(what), remedy_(std::move(remedy)) {}

  const std::string& remedy() const { return remedy_; }

 private:
  std::string remedy_;
};

/// After it, the search for other problems ends, since that would take what the limit guards.
class PastLimit : public Refusal {
 public:
  using Refusal::Refusal;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Refusal(fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (!holds) refuse(format, std::forward<Arguments>(arguments)...);
}

void require_within(std::string_view quantity, std::integral auto value, std::integral auto limit) {
  if (std::cmp_greater(value, limit))
    throw PastLimit(fmt::format("{} is {}, and the limit is {}", quantity, value, limit));
}

}  // namespace pipit::compiler
