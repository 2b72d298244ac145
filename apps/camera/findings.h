#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipit/vision.h"

namespace pipit::camera {

struct Class {
  int32_t index = 0;
  std::string label;
  /// For a mask, the share of the frame that the class covers.
  float score = 0;
};

struct Object {
  pipit_detection box{};
  std::string label;
  /// What a second model made of it.
  std::optional<Class> closer_look;
};

/// What a sample found in one frame.
struct Findings {
  /// The key of their list in JSON.
  const char* name = "";
  std::vector<Class> classes;
  std::vector<Object> objects;
  pipit_mask mask{};
  std::vector<uint8_t> mask_classes;
};

/// The classes of the mask, largest first, with the share of the frame that each covers.
std::vector<pipit_class> shares_of(const Findings& findings, const pipit_frame& frame);

/// Gives the class of each of the frame's pixels, from the mask's nearest one.
class MaskLookup {
 public:
  MaskLookup(const Findings& findings, int32_t frame_width)
      : findings_(findings), columns_(frame_width) {
    const pipit_frame_map& map = findings.mask.map;
    for (int32_t x = 0; x < frame_width; ++x)
      columns_[x] = nearest(x, map.offset_x, map.scale_x, findings.mask.width);
  }

  /// Calls `visit(x, class)` for the pixels of a line that the mask reaches.
  template <class Visit>
  void for_line(int32_t y, const Visit& visit) const {
    const pipit_mask& mask = findings_.mask;
    const ptrdiff_t row = nearest(y, mask.map.offset_y, mask.map.scale_y, mask.height);
    for (size_t x = 0; row >= 0 && x < columns_.size(); ++x) {
      if (columns_[x] >= 0) visit(x, findings_.mask_classes[row * mask.width + columns_[x]]);
    }
  }

 private:
  static int32_t nearest(int32_t pixel, float offset, float scale, int32_t size) {
    const float at = (static_cast<float>(pixel) + 0.5F - offset) / scale;
    return at >= 0 && at < static_cast<float>(size) ? static_cast<int32_t>(at) : -1;
  }

  const Findings& findings_;
  std::vector<int32_t> columns_;
};

}  // namespace pipit::camera
