#include "platforms/onednn/onednn_context.h"

#include <oneapi/dnnl/dnnl_debug.h>
#include <oneapi/dnnl/dnnl_threadpool.h>

#include "platforms/cpu/heap.h"
#include "runtime/error.h"

namespace pipit {

OnednnContext::OnednnContext(DeviceContext& cpu)
    : DeviceContext(Kind::onednn), cpu_(cpu), threads_(cpu) {
  ++cpu_.holders;
}

OnednnContext::~OnednnContext() {
  if (stream_ != nullptr) dnnl_stream_destroy(stream_);
  if (engine_ != nullptr) dnnl_engine_destroy(engine_);
  pipit_context_release(&cpu_);
}

dnnl_status_t OnednnContext::start() {
  const dnnl_status_t status = dnnl_engine_create(&engine_, dnnl_cpu, 0);
  if (status != dnnl_success) return status;
  return dnnl_threadpool_interop_stream_create(&stream_, engine_, &threads_);
}

// oneDNN splits work and sizes scratchpads by a setting of the calling thread, not by the pool.
void OnednnContext::begin_turn() {
  cpu_.begin_turn();
  dnnl_threadpool_interop_get_max_concurrency(&callers_concurrency_);
  dnnl_threadpool_interop_set_max_concurrency(threads());
}

void OnednnContext::end_turn() {
  dnnl_threadpool_interop_set_max_concurrency(callers_concurrency_);
  cpu_.end_turn();
}

void OnednnContext::destroy() { heap_destroy(this); }

pipit_status check(dnnl_status_t status, pipit_error* error) {
  if (status == dnnl_success) return PIPIT_OK;
  return fail(error, status == dnnl_out_of_memory ? PIPIT_OUT_OF_MEMORY : PIPIT_SYSTEM_ERROR,
              "oneDNN failed: ", dnnl_status2str(status));
}

}  // namespace pipit

using namespace pipit;

pipit_status pipit_onednn_context_create(pipit_context* cpu, pipit_context** context,
                                         pipit_error* error) {
  if (context != nullptr) *context = nullptr;
  if (context == nullptr || cpu == nullptr || cpu->kind() != DeviceContext::Kind::cpu) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "a oneDNN context is built on a CPU context");
  }
  auto* const created = heap_create<OnednnContext>(*cpu);
  if (created == nullptr) return fail(error, PIPIT_OUT_OF_MEMORY, "no memory for a context");
  const pipit_status status = check(created->start(), error);
  if (status == PIPIT_OK) {
    *context = created;
  } else {
    created->destroy();
  }
  return status;
}
