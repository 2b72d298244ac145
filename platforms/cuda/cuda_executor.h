#pragma once

#include "platforms/cuda/cuda_context.h"
#include "runtime/instance.h"

namespace pipit::cuda {

/// An instance's device memory, and one CUDA graph for each of its programs.
class CudaExecutor final : public Executor {
 public:
  explicit CudaExecutor(CudaContext& context) : context_(context), driver_(context.driver()) {}

  pipit_status reserve(const RegionSizes& sizes, const std::byte* constants, Regions& regions,
                       pipit_error* error) override;
  pipit_status record(pipit_instance& instance, size_t scratch_bytes, pipit_error* error) override;
  std::byte* host_ports() const override { return host_; }
  pipit_status start(const BoundProgram& program, unsigned flags, pipit_error* error) override;
  pipit_status begin_run(const BoundProgram& program, unsigned flags, pipit_error* error) override;
  pipit_status end_run(const BoundProgram& program, unsigned flags, pipit_error* error) override;
  pipit_status wait(pipit_error* error) override;
  pipit_status fill(std::byte* address, uint8_t value, size_t bytes, pipit_error* error) override;
  pipit_status read(const std::byte* address, std::span<std::byte> into,
                    pipit_error* error) override;
  void destroy(pipit_instance& instance) override;

 private:
  pipit_status reserve_host(size_t port_bytes, pipit_error* error);
  pipit_status queue_steps(const pipit_instance& instance, const BoundProgram& program,
                           pipit_error* error);
  pipit_status capture(const pipit_instance& instance, BoundProgram& program, pipit_error* error);
  pipit_status synchronize(pipit_error* error) const;

  CudaContext& context_;
  const Driver& driver_;
  CUdeviceptr memory_ = 0;
  CUdeviceptr workspace_ = 0;
  /// Pinned: the ports, and after them the word that `signals_.failure` maps.
  std::byte* host_ = nullptr;
  uint32_t* failure_ = nullptr;
  /// On an integrated GPU, this is `host_` as the device sees it.
  CUdeviceptr ports_ = 0;
  Signals signals_;
};

}  // namespace pipit::cuda
