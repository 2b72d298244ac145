#include "platforms/cuda/cuda_executor.h"

#include <bit>
#include <cstring>

namespace pipit::cuda {
namespace {

constexpr size_t device_alignment = 256;

CUdeviceptr on_device(const void* address) { return std::bit_cast<CUdeviceptr>(address); }

template <class T = std::byte>
T* as_pointer(CUdeviceptr address) {
  return std::bit_cast<T*>(address);
}

struct Extent {
  uint64_t start = 0;
  uint64_t bytes = 0;
};

/// The part of the region of ports that holds all of `ports`.
Extent range_of(const fb::Program& program,
                const flatbuffers::Vector<flatbuffers::Offset<fb::Port>>& ports) {
  uint64_t start = UINT64_MAX, end = 0;
  for (const fb::Port* port : ports) {
    const Tensor tensor = decode_tensor(program, port->tensor());
    if (tensor.elements() == 0) continue;
    start = std::min(start, tensor.offset);
    end = std::max(end, tensor.offset + tensor.elements() * element_bytes(tensor.type));
  }
  return end == 0 ? Extent{} : Extent{start, end - start};
}

}  // namespace

pipit_status CudaExecutor::reserve_host(size_t port_bytes, pipit_error* error) {
  void* host = nullptr;
  PIPIT_TRY(driver_.check(
      driver_.cuMemHostAlloc(&host, port_bytes + sizeof *failure_, CU_MEMHOSTALLOC_DEVICEMAP),
      "pinning memory", error));
  std::memset(host, 0, port_bytes + sizeof *failure_);
  host_ = static_cast<std::byte*>(host);
  failure_ = reinterpret_cast<uint32_t*>(host_ + port_bytes);
  PIPIT_TRY(
      driver_.check(driver_.cuMemHostGetDevicePointer(&ports_, host, 0), "mapping memory", error));
  signals_.failure = as_pointer<uint32_t>(ports_ + port_bytes);
  return PIPIT_OK;
}

pipit_status CudaExecutor::reserve(const RegionSizes& sizes, const std::byte* constants,
                                   Regions& regions, pipit_error* error) {
  PIPIT_TRY(context_.take_failure(error));
  PIPIT_TRY(reserve_host(align_up(sizes[Storage::ports]), error));
  const bool maps_ports = context_.gpu().is_integrated;
  RegionSizes offsets;
  size_t total = Signals::counter_count * sizeof(uint32_t);
  for (const Storage storage :
       {Storage::state, Storage::ports, Storage::arena, Storage::constant}) {
    offsets[storage] = total;
    if (storage != Storage::ports || !maps_ports)
      total += align_up(sizes[storage], device_alignment);
  }
  PIPIT_TRY(driver_.check(driver_.cuMemAlloc(&memory_, total), "reserving the arena", error));
  signals_.counters = as_pointer<uint32_t>(memory_);
  for (const Storage storage : {Storage::state, Storage::arena, Storage::constant})
    regions[storage] = as_pointer(memory_ + offsets[storage]);
  if (!maps_ports) ports_ = memory_ + offsets[Storage::ports];
  regions[Storage::ports] = as_pointer(ports_);

  PIPIT_TRY(fill(as_pointer(memory_), 0, offsets[Storage::constant], error));
  if (sizes[Storage::constant] == 0) return PIPIT_OK;
  return driver_.check(driver_.cuMemcpyHtoDAsync(memory_ + offsets[Storage::constant], constants,
                                                 sizes[Storage::constant], context_.stream()),
                       "copying the constants", error);
}

pipit_status CudaExecutor::queue_steps(const pipit_instance& instance, const BoundProgram& program,
                                       pipit_error* error) {
  context_.signals = signals_;
  for (size_t index = 0; index < program.steps.size(); ++index)
    PIPIT_TRY(instance.run_step(program, index, error));
  return PIPIT_OK;
}

pipit_status CudaExecutor::capture(const pipit_instance& instance, BoundProgram& program,
                                   pipit_error* error) {
  PIPIT_TRY(driver_.check(
      driver_.cuStreamBeginCapture(context_.stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
      "starting a graph", error));
  pipit_status status = queue_steps(instance, program, error);
  // Also after a failure, or the stream would stay unusable.
  CUgraph graph = nullptr;
  const CUresult ended = driver_.cuStreamEndCapture(context_.stream(), &graph);
  if (status == PIPIT_OK) status = driver_.check(ended, "ending a graph", error);
  CUgraphExec ready = nullptr;
  if (status == PIPIT_OK)
    status = driver_.check(driver_.cuGraphInstantiateWithFlags(&ready, graph, 0),
                           "readying a graph", error);
  if (graph != nullptr) driver_.cuGraphDestroy(graph);
  program.recording = ready;
  return status;
}

pipit_status CudaExecutor::record(pipit_instance& instance, size_t scratch_bytes,
                                  pipit_error* error) {
  PIPIT_TRY(
      driver_.check(driver_.cuMemAlloc(&workspace_, std::max(scratch_bytes, device_alignment)),
                    "reserving the workspace", error));
  instance.scratch = as_pointer(workspace_);
  for (BoundProgram& program : instance.programs) {
    if (program.description == nullptr) continue;
    // The libraries load code and allocate on their first call, which a capture forbids.
    PIPIT_TRY(queue_steps(instance, program, error));
    PIPIT_TRY(synchronize(error));
    PIPIT_TRY(capture(instance, program, error));
  }
  // Those runs were on zeros, which need not be valid input.
  *failure_ = 0;
  PIPIT_TRY(fill(instance.regions[Storage::state], 0, instance.model->state_bytes(), error));
  return synchronize(error);
}

pipit_status CudaExecutor::begin_run(const BoundProgram& program, unsigned flags,
                                     pipit_error* error) {
  PIPIT_TRY(context_.take_failure(error));
  context_.signals = signals_;
  const auto [start, bytes] = range_of(*program.description, *program.description->inputs());
  if ((flags & PIPIT_INPUTS_ON_DEVICE) != 0 || context_.gpu().is_integrated || bytes == 0)
    return PIPIT_OK;
  return driver_.check(
      driver_.cuMemcpyHtoDAsync(ports_ + start, host_ + start, bytes, context_.stream()),
      "copying the inputs", error);
}

pipit_status CudaExecutor::end_run(const BoundProgram& program, unsigned flags,
                                   pipit_error* error) {
  const auto [start, bytes] = range_of(*program.description, *program.description->outputs());
  if ((flags & PIPIT_OUTPUTS_ON_DEVICE) != 0 || context_.gpu().is_integrated || bytes == 0)
    return PIPIT_OK;
  return driver_.check(
      driver_.cuMemcpyDtoHAsync(host_ + start, ports_ + start, bytes, context_.stream()),
      "copying the outputs", error);
}

pipit_status CudaExecutor::start(const BoundProgram& program, unsigned flags, pipit_error* error) {
  PIPIT_TRY(begin_run(program, flags, error));
  PIPIT_TRY(driver_.check(
      driver_.cuGraphLaunch(static_cast<CUgraphExec>(program.recording), context_.stream()),
      "starting a run", error));
  return end_run(program, flags, error);
}

pipit_status CudaExecutor::synchronize(pipit_error* error) const {
  return driver_.check(driver_.cuStreamSynchronize(context_.stream()), "running", error);
}

pipit_status CudaExecutor::wait(pipit_error* error) {
  PIPIT_TRY(synchronize(error));
  return std::exchange(*failure_, 0) == 0 ? PIPIT_OK : fail_on_index(error);
}

pipit_status CudaExecutor::fill(std::byte* address, uint8_t value, size_t bytes,
                                pipit_error* error) {
  if (bytes == 0) return PIPIT_OK;
  return driver_.check(driver_.cuMemsetD8Async(on_device(address), value, bytes, context_.stream()),
                       "clearing memory", error);
}

pipit_status CudaExecutor::read(const std::byte* address, std::span<std::byte> into,
                                pipit_error* error) {
  PIPIT_TRY(driver_.check(
      driver_.cuMemcpyDtoHAsync(into.data(), on_device(address), into.size(), context_.stream()),
      "reading memory", error));
  return synchronize(error);
}

void CudaExecutor::destroy(pipit_instance& instance) {
  synchronize(nullptr);
  for (const BoundProgram& program : instance.programs) {
    if (program.recording != nullptr)
      driver_.cuGraphExecDestroy(static_cast<CUgraphExec>(program.recording));
  }
  if (workspace_ != 0) driver_.cuMemFree(workspace_);
  if (memory_ != 0) driver_.cuMemFree(memory_);
  if (host_ != nullptr) driver_.cuMemFreeHost(host_);
}

}  // namespace pipit::cuda
