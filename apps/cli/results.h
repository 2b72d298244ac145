// What a model found, in words.
#pragma once

#include <fmt/format.h>

#include "pipit/pipit.hpp"

namespace pipit::cli {

/// The class's number where the model has no label for it.
inline std::string label_of(const Model& model, int32_t index) {
  const char* const label = model.label(index);
  return label != nullptr ? label : fmt::format("class {}", index);
}

inline std::string describe_class(const std::string& label, float score) {
  return fmt::format("{:5.1f}%  {}", 100 * score, label);
}

inline std::string describe_box(const std::string& label, const pipit_detection& box) {
  return fmt::format("{} from ({:.0f}, {:.0f}) to ({:.0f}, {:.0f})",
                     describe_class(label, box.best.score), box.left, box.top, box.right,
                     box.bottom);
}

}  // namespace pipit::cli
