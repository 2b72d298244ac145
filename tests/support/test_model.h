#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "apps/cli/commands.h"
#include "apps/compiler/options.h"
#include "pipit/pipit.hpp"

namespace pipit::test {

using Strings = std::vector<std::string>;

/// A graph in ONNX's text syntax, compiled. Inputs whose names start with `w` become seeded random
/// constants.
class TestModel {
 public:
  /// `graph` starts at its list of inputs.
  explicit TestModel(const std::string& graph, compiler::Options options = {}, int opset = 20);

  const std::vector<std::byte>& file() const { return file_; }
  Model load() const;
  const fb::Program& program() const;

  /// Each step's op and epilogue, such as "convolution +add +relu".
  Strings steps() const;
  /// Each step's library.
  Strings libraries(const cli::RunSettings& settings = {}) const;

  /// The worst output's error on random input, against the graph as imported.
  double error(const cli::RunSettings& settings = {}) const;

  /// Checks the steps, and the result on every library.
  void expect(const Strings& expected_steps) const;

 private:
  std::string text_;
  std::vector<std::byte> file_;
};

/// The message with which the compiler declines the graph.
std::string refusal_of(const std::string& graph, const compiler::Options& options = {},
                       int opset = 20);

std::span<float> floats_of(const pipit_tensor& tensor);

/// Output 0, for an input 0 that is `value` everywhere.
std::vector<float> run_on(Instance& instance, float value);

}  // namespace pipit::test

template <class T>
struct doctest::StringMaker<std::vector<T>> {
  static String convert(const std::vector<T>& items) {
    String text = "[";
    for (const T& item : items) text += toString(item) + ", ";
    return text + "]";
  }
};
