#pragma once

#include <cairo.h>

namespace pipit::camera {

/// The font that is built into the program. It lasts as long as the process.
cairo_font_face_t* label_font();

}  // namespace pipit::camera
