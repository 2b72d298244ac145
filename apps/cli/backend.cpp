// A discarded `if constexpr` branch links nothing, so a build can lack oneDNN or CUDA.
#include "apps/cli/backend.h"

#include <charconv>

#include "apps/cli/failure.h"
#include "apps/io/files.h"
#include "pipit/training.h"

namespace pipit::cli {
namespace {

constexpr bool has_onednn = PIPIT_ONEDNN != 0;
constexpr bool has_cuda = PIPIT_CUDA != 0;

Libraries libraries_of(Device device) {
  if (device == Device::cuda) {
    if constexpr (has_cuda)
      return {&pipit_cuda_tiled_kernels, &pipit_cudnn_kernels, &pipit_cuda_plain_kernels};
    fail("this build has no CUDA; build where the CUDA toolkit and cuDNN are installed");
  }
  Libraries libraries{&pipit_simd_kernels};
  if constexpr (has_onednn) libraries.push_back(&pipit_onednn_kernels);
  libraries.push_back(&pipit_reference_kernels);
  return libraries;
}

int gpu_number(const std::string& device) {
  int number = 0;
  const char* const end = device.data() + device.size();
  const bool is_numbered =
      device.size() > 5 && device.starts_with("cuda:") &&
      std::from_chars(&device[5], end, number) == std::from_chars_result{end, {}};
  if (device != "cuda" && !is_numbered)
    fail("--device takes cpu, cuda or cuda:N, not \"{}\"", device);
  return number;
}

}  // namespace

Model open_model(const std::string& path) {
  io::protect_input(path);
  io::refuse_address(path);
  Model model;
  if (const Status status = model.open(path.c_str()); !status.ok())
    fail("{}: {}", path, status.message());
  return model;
}

Strings library_names(Device device) {
  Strings names;
  for (const pipit_kernel_library* library : libraries_of(device))
    names.emplace_back(pipit_kernel_library_name(library));
  return names;
}

const pipit_kernel_library* find_library(Device device, const std::string& name) {
  const Strings names = library_names(device);
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    fail("there is no kernel library \"{}\" for {}; there are {}", name, fb::EnumNameDevice(device),
         fmt::join(names, ", "));
  return libraries_of(device)[found - names.begin()];
}

Libraries choose_libraries(Device device, const Strings& names) {
  if (names.empty()) return libraries_of(device);
  Libraries libraries;
  for (const std::string& name : names) libraries.push_back(find_library(device, name));
  libraries.push_back(libraries_of(device).back());
  return libraries;
}

Libraries training_libraries(const Strings& names) {
  Libraries libraries = choose_libraries(Device::cpu, names);
  if constexpr (has_onednn) {
    if (std::ranges::count(libraries, &pipit_onednn_kernels) > 0)
      libraries.push_back(&pipit_onednn_training_kernels);
  }
  libraries.push_back(&pipit_reference_training_kernels);
  return libraries;
}

Backend::Backend(const RunSettings& settings) {
  if (settings.device != "cpu") {
    open_gpu(settings);
    return;
  }
  check(cpu_.create_cpu(settings.threads));
  if constexpr (has_onednn) check(top_.create_onednn(cpu_));
}

void Backend::open_gpu(const RunSettings& settings) {
  [[maybe_unused]] const int number = gpu_number(settings.device);
  device_ = Device::cuda;
  libraries_of(device_);
  if constexpr (has_cuda) {
    check(top_.create_cuda({.device = number}));
    plan_cache_ = settings.plan_cache;
    if (plan_cache_.empty() || !std::filesystem::exists(plan_cache_)) return;
    const std::string plans = io::read_earlier_output(plan_cache_);
    // It will be overwritten, so it must not be some other file that was named by mistake.
    if (!plans.empty() && !plans.starts_with(PIPIT_PLANS_MAGIC))
      fail("{} is no plan cache", plan_cache_);
    check(Status::of(pipit_cuda_import_plans, top_.get(), plans.data(), plans.size()));
    check(Status::of(pipit_cuda_export_plans, top_.get(), nullptr, 0, &cached_plans_));
  }
}

std::string Backend::describe() const {
  if (device_ == Device::cuda) return "the GPU";
  return fmt::format("{} thread{}", cpu_.threads(), cpu_.threads() == 1 ? "" : "s");
}

void Backend::save_plans() const {
  if constexpr (has_cuda) {
    if (plan_cache_.empty()) return;
    size_t size = 0;
    check(Status::of(pipit_cuda_export_plans, top_.get(), nullptr, 0, &size));
    if (size == cached_plans_) return;
    std::vector<std::byte> plans(size);
    check(Status::of(pipit_cuda_export_plans, top_.get(), plans.data(), plans.size(), &size));
    io::PendingFiles files;
    files.add(plan_cache_, plans);
    files.commit();
  }
}

}  // namespace pipit::cli
