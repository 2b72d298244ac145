#include "apps/camera/draw.h"

#include <cairo.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <span>

#include "apps/camera/font.h"

namespace pipit::camera {
namespace {

/// As 0xRRGGBB. Black text is legible on each.
uint32_t colour_of(int32_t index) {
  constexpr std::array<uint32_t, 7> palette{0x4be06a, 0xff8a3d, 0x56b4ff, 0xffe14a,
                                            0xff7bd5, 0x3fe8dc, 0xb99bff};
  return palette[static_cast<uint32_t>(index) % palette.size()];
}

std::string caption_of(const std::string& label, float score) {
  return fmt::format("{} {:.0f}%", label, 100 * score);
}

void tint(AVFrame& picture, const Findings& findings) {
  const MaskLookup lookup(findings, picture.width);
  for (int32_t y = 0; y < picture.height; ++y) {
    auto* const line =
        reinterpret_cast<uint32_t*>(picture.data[0] + ptrdiff_t{y} * picture.linesize[0]);
    lookup.for_line(y, [&](size_t x, uint8_t index) {
      constexpr uint32_t upper_bits = 0xfefefe;
      if (index != 0)
        line[x] = 0xff000000 | ((line[x] & upper_bits) + (colour_of(index) & upper_bits)) / 2;
    });
  }
}

class Canvas {
 public:
  explicit Canvas(AVFrame& picture)
      : surface_(
            cairo_image_surface_create_for_data(picture.data[0], CAIRO_FORMAT_RGB24, picture.width,
                                                picture.height, picture.linesize[0]),
            cairo_surface_destroy),
        pen_(cairo_create(surface_.get()), cairo_destroy),
        width_(picture.width),
        line_height_(std::max(15.0, std::max(picture.width, picture.height) / 45.0)) {
    cairo_set_font_face(pen_.get(), label_font());
    cairo_set_font_size(pen_.get(), 0.8 * line_height_);
    cairo_set_line_width(pen_.get(), line_height_ / 8);
  }

  double line_height() const { return line_height_; }

  void outline(const pipit_detection& box) {
    choose(colour_of(box.best.index));
    cairo_rectangle(pen_.get(), box.left, box.top, box.right - box.left, box.bottom - box.top);
    cairo_stroke(pen_.get());
    for (const auto& [x, y] : std::span(box.landmarks, box.landmark_count)) {
      cairo_arc(pen_.get(), x, y, line_height_ / 10, 0, 2 * std::numbers::pi);
      cairo_fill(pen_.get());
    }
  }

  /// It moves as far as it must to stay in the picture.
  void tag(const std::string& text, double left, double top, uint32_t colour) {
    cairo_text_extents_t extents{};
    cairo_text_extents(pen_.get(), text.c_str(), &extents);
    const double margin = line_height_ / 4, width = extents.x_advance + 2 * margin;
    left = std::max(std::min(left, width_ - width), 0.0);
    top = std::max(top, 0.0);
    choose(colour);
    cairo_rectangle(pen_.get(), left, top, width, line_height_);
    cairo_fill(pen_.get());
    choose(0);
    cairo_move_to(pen_.get(), left + margin, top + line_height_ - margin);
    cairo_show_text(pen_.get(), text.c_str());
    cairo_new_path(pen_.get());
  }

  void finish() const {
    if (const cairo_status_t status = cairo_status(pen_.get()); status != CAIRO_STATUS_SUCCESS)
      throw std::runtime_error(fmt::format("cannot draw: {}", cairo_status_to_string(status)));
  }

 private:
  void choose(uint32_t colour) {
    const auto part = [&](int shift) { return ((colour >> shift) & 0xffU) / 255.0; };
    cairo_set_source_rgb(pen_.get(), part(16), part(8), part(0));
  }

  std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)> surface_;
  std::unique_ptr<cairo_t, decltype(&cairo_destroy)> pen_;
  double width_, line_height_;
};

}  // namespace

void draw(AVFrame& picture, const Findings& findings, const std::string& footer) {
  constexpr uint32_t white = 0xffffff;
  const bool has_mask = !findings.mask_classes.empty();
  if (has_mask) tint(picture, findings);
  Canvas canvas(picture);
  for (const Object& object : findings.objects) canvas.outline(object.box);
  for (const auto& [box, label, closer_look] : findings.objects) {
    canvas.tag(closer_look ? caption_of(closer_look->label, closer_look->score)
                           : caption_of(label, box.best.score),
               box.left, box.top - canvas.line_height(), colour_of(box.best.index));
  }
  for (int line = 0; const Class& found : findings.classes)
    canvas.tag(caption_of(found.label, found.score), 0, line++ * canvas.line_height(),
               has_mask && found.index != 0 ? colour_of(found.index) : white);
  if (!footer.empty()) canvas.tag(footer, 0, picture.height - canvas.line_height(), white);
  canvas.finish();
}

}  // namespace pipit::camera
