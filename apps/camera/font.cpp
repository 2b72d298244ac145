// A font found by name would need Fontconfig's files and installed fonts, and would write a cache.
#include "apps/camera/font.h"

#include <cairo-ft.h>

#include <cstdint>
#include <stdexcept>

extern "C" const FT_Byte pipit_font[];
extern "C" const int32_t pipit_font_bytes;

asm(R"(.pushsection .rodata
       pipit_font: .incbin ")" PIPIT_FONT R"("
       pipit_font_end:
       .balign 4
       pipit_font_bytes: .int pipit_font_end - pipit_font
       .popsection)");

namespace pipit::camera {

cairo_font_face_t* label_font() {
  static cairo_font_face_t* const font = [] {
    FT_Library library = nullptr;
    FT_Face face = nullptr;
    if (FT_Init_FreeType(&library) != 0 ||
        FT_New_Memory_Face(library, pipit_font, pipit_font_bytes, 0, &face) != 0)
      throw std::runtime_error("cannot draw: the font does not load");
    return cairo_ft_font_face_create_for_ft_face(face, 0);
  }();
  return font;
}

}  // namespace pipit::camera
