#include <cuda.h>

#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include "tests/cuda/double/recorder.h"

using namespace pipit::stand_in;

namespace {

using Graph = std::vector<std::function<void()>>;

/// Does `action` unless this call is the one to fail.
template <class Action>
CUresult attempt(const char* call, Action action) {
  if (!recorder().enter(call)) return CUDA_ERROR_UNKNOWN;
  action();
  return CUDA_SUCCESS;
}

template <class Action>
CUresult in_context(const char* call, Action action) {
  if (recorder().current_contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  return attempt(call, action);
}

template <class Handle>
CUresult create(const char* call, Handle* handle, const Graph& contents = {}) {
  return in_context(call, [&] {
    *handle = reinterpret_cast<Handle>(new Graph(contents));
    recorder().note_created(*handle, call);
  });
}

CUresult destroy(const char* call, void* handle, const char* maker) {
  recorder().note_released(handle, call, maker);
  delete static_cast<Graph*>(handle);
  return CUDA_SUCCESS;
}

CUresult allocate(const char* call, void*& address, size_t bytes) {
  recorder().expect_no_capture(call);
  return in_context(call, [&] {
    expect(bytes > 0 && posix_memalign(&address, 256, bytes) == 0, "an allocation has a size");
    std::memset(address, 0xff, bytes);
    recorder().memory[static_cast<std::byte*>(address)] = bytes;
    recorder().note_created(address, call);
  });
}

CUresult release(const char* call, void* address, const char* maker) {
  recorder().expect_finished(call);
  recorder().note_released(address, call, maker);
  recorder().memory.erase(static_cast<std::byte*>(address));
  std::free(address);
  return CUDA_SUCCESS;
}

CUresult touch(const char* call, CUstream stream, CUdeviceptr address, size_t bytes,
               const std::function<void(void*)>& work) {
  recorder().expect_no_capture(call);
  recorder().expect_on_device(std::bit_cast<void*>(address), bytes);
  return in_context(
      call, [&] { recorder().submit(stream, [&] { work(std::bit_cast<void*>(address)); }); });
}

CUcontext primary_context() { return reinterpret_cast<CUcontext>(&recorder()); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names in NVIDIA's header
CUresult cuInit(unsigned /*flags*/) {
  return attempt(__func__, [] {});
}
CUresult cuDriverGetVersion(int* version) {
  return attempt(__func__, [&] { *version = recorder().driver_version; });
}
CUresult cuDeviceGetCount(int* count) {
  return attempt(__func__, [&] { *count = 1; });
}
CUresult cuDeviceGet(CUdevice* device, int number) {
  return attempt(__func__, [&] { *device = number; });
}

CUresult cuGetErrorString(CUresult /*result*/, const char** text) {
  *text = "the double was told to";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  const std::map<CUdevice_attribute, int> orin{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 8},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 7},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16},
      {CU_DEVICE_ATTRIBUTE_INTEGRATED, recorder().is_integrated ? 1 : 0}};
  return attempt(__func__, [&] { *value = orin.at(attribute); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  return attempt(__func__, [&] {
    recorder().note_created(*context = primary_context(), "cuDevicePrimaryCtxRetain");
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  recorder().note_released(primary_context(), __func__, "cuDevicePrimaryCtxRetain");
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return attempt(__func__, [&] { recorder().current_contexts.push_back(context); });
}

CUresult cuCtxPopCurrent(CUcontext* /*context*/) {
  expect(!recorder().current_contexts.empty(), "only a context that was pushed is popped");
  recorder().current_contexts.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) { return create(__func__, stream); }
CUresult cuStreamDestroy(CUstream stream) { return destroy(__func__, stream, "cuStreamCreate"); }

CUresult cuStreamSynchronize(CUstream /*stream*/) {
  recorder().expect_no_capture(__func__);
  recorder().has_unfinished_work = false;
  return attempt(__func__, [] {});
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  recorder().expect_no_capture(__func__);
  return in_context(__func__, [&] {
    recorder().capture = new Graph;
    recorder().captured_stream = stream;
  });
}

CUresult cuStreamEndCapture(CUstream /*stream*/, CUgraph* graph) {
  const std::unique_ptr<Graph> captured(std::exchange(recorder().capture, nullptr));
  return create(__func__, graph, *captured);
}

CUresult cuGraphDestroy(CUgraph graph) { return destroy(__func__, graph, "cuStreamEndCapture"); }

CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return create(__func__, ready, *reinterpret_cast<Graph*>(graph));
}

CUresult cuGraphExecDestroy(CUgraphExec ready) {
  return destroy(__func__, ready, "cuGraphInstantiateWithFlags");
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
  return in_context(__func__, [&] {
    for (const auto& work : *reinterpret_cast<Graph*>(ready)) recorder().submit(stream, work);
  });
}

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  void* address = nullptr;
  const CUresult result = allocate("cuMemAlloc", address, bytes);
  if (result == CUDA_SUCCESS) *pointer = std::bit_cast<CUdeviceptr>(address);
  return result;
}

CUresult cuMemFree(CUdeviceptr pointer) {
  return release("cuMemFree", std::bit_cast<void*>(pointer), "cuMemAlloc");
}
CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  return allocate(__func__, *address, bytes);
}
CUresult cuMemFreeHost(void* address) { return release(__func__, address, "cuMemHostAlloc"); }

CUresult cuMemHostGetDevicePointer(CUdeviceptr* pointer, void* address, unsigned /*flags*/) {
  return in_context(__func__, [&] { *pointer = std::bit_cast<CUdeviceptr>(address); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return touch("cuMemcpyHtoDAsync", stream, to, bytes,
               [&](void* device) { std::memcpy(device, from, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return touch("cuMemcpyDtoHAsync", stream, from, bytes,
               [&](void* device) { std::memcpy(to, device, bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return touch(__func__, stream, to, bytes,
               [&](void* device) { std::memset(device, value, bytes); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  recorder().expect_no_capture(__func__);
  return create(__func__, module);
}

CUresult cuModuleUnload(CUmodule module) {
  recorder().expect_finished(__func__);
  return destroy(__func__, module, "cuModuleLoadData");
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
  return in_context(__func__,
                    [&] { *function = reinterpret_cast<CUfunction>(const_cast<char*>(name)); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threads,
                        unsigned /*threads_y*/, unsigned /*threads_z*/, unsigned /*shared*/,
                        CUstream stream, void** arguments, void** /*extra*/) {
  expect(x > 0 && y > 0 && z > 0 && y < 65536 && z < 65536 && threads % 32 == 0 && threads <= 1024,
         "a launch is within the limits");
  return in_context(__func__, [&] {
    recorder().submit(stream, kernel_work(reinterpret_cast<const char*>(function), arguments[0],
                                          {x, y, z}, threads));
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
