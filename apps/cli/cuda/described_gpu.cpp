#include "apps/cli/described_gpu.h"

#include <nlohmann/json.hpp>

#include "apps/cli/failure.h"
#include "apps/io/files.h"
#include "platforms/cuda/cuda_context.h"

namespace pipit::cli {

std::shared_ptr<DeviceContext> describe_gpu(const std::string& path) try {
#if CUDNN_VERSION >= 90800
  const auto description = nlohmann::json::parse(io::read_file(path));
  const cuda::Gpu gpu{description.at("deviceVer").get<int>() / 10,
                      description.at("multiProcessorCount")};
  if (gpu.multiprocessors < 1) fail("{} describes a GPU with no multiprocessors", path);
  const cuda::PlanTarget target{CUDNN_TYPE_BACKEND_DESCRIPTOR, nullptr, true,
                                CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                                CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP};
  auto context = std::make_shared<cuda::CudaContext>();
  const std::string text = description.dump();
  pipit_error error{};
  if (context->open_described(gpu, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR,
                              CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, text, target,
                              &error) != PIPIT_OK) {
    fail("{}: {}", path, error.message);
  }
  return context;
#else
  fail("cannot plan for {}: that takes cuDNN 9.8, and this build has an older one", path);
#endif
} catch (const nlohmann::json::exception& problem) {
  fail("{} is no description of a GPU: {}", path, problem.what());
}

}  // namespace pipit::cli
