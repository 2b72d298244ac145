#pragma once

#include <memory>
#include <string>

#include "runtime/context.h"

namespace pipit::cli {

/// A context in which CUDA kernels make their offers for the GPU in a JSON file, with no driver.
std::shared_ptr<DeviceContext> describe_gpu(const std::string& path);

}  // namespace pipit::cli
