#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

#include "apps/cli/commands.h"
#include "apps/io/npy.h"
#include "pipit/pipit.hpp"
#include "runtime/model.h"

namespace pipit::cli {

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

void check(const Status& status);

/// Splits NAME=VALUE at its last `=`, since a name may hold one too.
std::pair<std::string, std::string> split_assignment(std::string_view flag,
                                                     const std::string& text);

Model open_model(const std::string& path);

/// In the default order of preference.
std::vector<const pipit_kernel_library*> cpu_libraries();

/// A model, the contexts that the settings ask for, and an instance.
class Session {
 public:
  Session(Model model, const RunSettings& settings);

  const Model& model() const { return model_; }
  Instance& instance() { return instance_; }
  const pipit_memory& memory() const { return memory_; }
  int threads() const { return device_context().threads(); }

  /// The programs for this session's device, and the one that is selected.
  std::vector<const fb::Program*> programs() const;
  const fb::Program& program() const { return *program_; }
  void select(const fb::Program& program);

  std::vector<pipit_tensor> inputs() const;
  std::vector<pipit_tensor> outputs() const;

  /// Selects the program with exactly these shapes, and copies the arrays in. `origins` names them.
  void set_inputs(const std::vector<io::Array>& arrays, const Strings& origins = {});
  /// Seeded, and not zero: reals in [-1, 1), and 1 for the other types.
  void set_random_inputs();
  std::vector<io::Array> read_outputs() const;

  void run() { check(instance_.run()); }
  void run_observed(const std::function<void(size_t step, const std::byte* arena)>& observer);

  /// "library:kernel" for a step of the selected program.
  std::string kernel_of(size_t step) const;

 private:
  const Context& device_context() const { return device_.get() != nullptr ? device_ : cpu_; }

  Model model_;
  Context cpu_;
  Context device_;
  pipit_memory memory_{};
  Instance instance_;
  const fb::Program* program_ = nullptr;
};

std::vector<int64_t> shape_of(const Tensor& tensor);
io::Array array_of(const pipit_tensor& tensor);

}  // namespace pipit::cli
