#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "apps/compiler/graph/refusal.h"

namespace pipit::compiler {

/// Everything that keeps a model from compiling, so that the user learns it in one go.
class ProblemList {
 public:
  /// Problems that read the same are grouped, and keep the first remedy. It raises them once there
  /// are more than anyone would read.
  void add(const Refusal& refusal, const std::string& node = {});

  /// Throws Problems if there are any.
  void raise() const;

 private:
  struct Problem {
    std::string what;
    std::string remedy;
    std::string first_node;
    int nodes = 0;
  };
  std::vector<Problem> problems_;
  int added_ = 0;
};

/// what() has an indented line for each problem, and one more for its remedy.
class Problems : public std::runtime_error {
 public:
  Problems(const std::string& lines, size_t count) : std::runtime_error(lines), count_(count) {}
  size_t count() const { return count_; }

 private:
  size_t count_;
};

/// `text` as one word for a POSIX shell, for remedies that the user will paste.
std::string shell_word(const std::string& text);

}  // namespace pipit::compiler
