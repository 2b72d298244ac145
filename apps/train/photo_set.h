#pragma once

#include <filesystem>

#include "apps/cli/session.h"

namespace pipit::train {

/// A folder of photos for each class. Every fifth photo of a class is kept back from training.
class PhotoSet {
 public:
  struct Example {
    std::filesystem::path path;
    /// Among `names`.
    size_t name = 0;
    /// As the model's input, if there was room to keep that.
    std::vector<std::byte> input;
  };

  /// Lists the photos, and protects them as inputs.
  explicit PhotoSet(const std::filesystem::path& folder);

  /// Fills `taught` and `kept_back` with the photos that can be read, and names the others.
  void prepare(cli::Session& session);
  /// Lasts until the session's input is next used.
  static std::span<const std::byte> input_of(const Example& example, cli::Session& session);

  cli::Strings names;
  std::vector<Example> taught, kept_back;

 private:
  std::filesystem::path folder_;
  /// For each of `names`.
  std::vector<std::vector<std::filesystem::path>> paths_;
};

}  // namespace pipit::train
