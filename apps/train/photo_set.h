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

  explicit PhotoSet(const std::filesystem::path& folder);

  /// Reads every photo, so that a bad one is found before training starts.
  void prepare(cli::Session& session);
  /// Lasts until the session's input is next used.
  static std::span<const std::byte> input_of(const Example& example, cli::Session& session);

  cli::Strings names;
  std::vector<Example> taught, kept_back;
};

}  // namespace pipit::train
