#include "apps/cli/described_gpu.h"

#include "apps/cli/failure.h"

namespace pipit::cli {

std::shared_ptr<DeviceContext> describe_gpu(const std::string& path) {
  fail("cannot plan for {}: this build has no CUDA", path);
}

}  // namespace pipit::cli
