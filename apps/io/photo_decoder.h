// The interface of the module that holds ImageMagick. ImageMagick needs about 90 libraries, so the
// programs load it with their first photo, and start without it.
#pragma once

#include "apps/io/photo.h"

/// Decodes a file's `contents` into `photo`, or throws a runtime_error that gives the cause alone.
extern "C" void pipit_decode_photo(std::string_view contents, pipit::io::Photo& photo);
