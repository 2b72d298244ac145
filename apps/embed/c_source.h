// A model and its kernels as C11.
#pragma once

#include "apps/embed/needs.h"

namespace pipit::embed {

/// `name` must be a C identifier. No other text of the user's gets into the files.
std::string c_header(const std::string& name, size_t model_bytes, const Needs& needs,
                     int max_threads);
std::string c_source(const std::string& name, std::span<const std::byte> model, const Needs& needs);

}  // namespace pipit::embed
