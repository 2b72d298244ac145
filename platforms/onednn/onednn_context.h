#pragma once

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>

#include "runtime/context.h"

namespace pipit {

/// A oneDNN engine and stream that run on a CPU context's threads and share its turns.
class OnednnContext final : public DeviceContext {
 public:
  explicit OnednnContext(DeviceContext& cpu);
  ~OnednnContext();

  /// `context` is of kind onednn.
  static OnednnContext& of(DeviceContext& context) { return static_cast<OnednnContext&>(context); }

  dnnl_status_t start();
  dnnl_engine_t engine() const { return engine_; }
  dnnl_stream_t stream() const { return stream_; }

  int threads() const override { return cpu_.threads(); }
  InstructionSet instruction_set() const override { return cpu_.instruction_set(); }
  void run_tasks(int count, Task task, const void* closure) override {
    cpu_.run_tasks(count, task, closure);
  }
  bool is_in_task() const override { return cpu_.is_in_task(); }
  void begin_turn() override;
  void end_turn() override;
  void keep_denormals() override { cpu_.keep_denormals(); }
  Denormals denormals_for(const pipit_model& model, Device device) const override {
    return cpu_.denormals_for(model, device);
  }
  void destroy() override;

 private:
  class Threads final : public dnnl::threadpool_interop::threadpool_iface {
   public:
    explicit Threads(DeviceContext& cpu) : cpu_(cpu) {}
    int get_num_threads() const override { return cpu_.threads(); }
    bool get_in_parallel() const override { return cpu_.is_in_task(); }
    void parallel_for(int count, const std::function<void(int, int)>& task) override {
      cpu_.parallel_for(count, [&](int index) { task(index, count); });
    }
    uint64_t get_flags() const override { return 0; }
    void wait() override {}  // parallel_for has already joined

   private:
    DeviceContext& cpu_;
  };

  DeviceContext& cpu_;
  Threads threads_;
  dnnl_engine_t engine_ = nullptr;
  dnnl_stream_t stream_ = nullptr;
  int callers_concurrency_ = 1;
};

/// Success, or a failure that quotes oneDNN.
pipit_status check(dnnl_status_t status, pipit_error* error);

}  // namespace pipit
