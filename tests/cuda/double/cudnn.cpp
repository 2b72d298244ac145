// Like the real one, it offers a tensor-core engine first, and another only for simple epilogues.
#include <algorithm>
#include <span>

#include "tests/cuda/double/description.h"
#include "tests/cuda/double/recorder.h"

using namespace pipit::stand_in;

struct cudnnContext {  // NOLINT(readability-identifier-naming): what NVIDIA's handle points to
  cudaStream_t stream = nullptr;
};

namespace {

constexpr int64_t workspace_bytes = 1000;
enum Engine : int64_t { tensor_cores, general };

cudnnStatus_t enter(const char* call) {
  return recorder().enter(call) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_INTERNAL_ERROR;
}

Description& described(cudnnBackendDescriptor_t handle) {
  expect(recorder().alive.contains(handle), "a descriptor is alive when it is used");
  return *static_cast<Description*>(handle);
}

/// An exported plan is its place in this list.
std::vector<Description>& exported_plans() {
  static std::vector<Description> plans;
  return plans;
}

size_t size_of(cudnnBackendAttributeType_t type) {
  if (type == CUDNN_TYPE_CHAR || type == CUDNN_TYPE_BOOLEAN) return 1;
  return type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_HANDLE ? 8
                                                                                              : 4;
}

bool is_simple(const Description& operation) {
  if (operation.type != CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR) return true;
  const auto mode = operation.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR)
                        .get<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE);
  return mode == CUDNN_POINTWISE_ADD || mode == CUDNN_POINTWISE_RELU_FWD;
}

template <class T>
void put(Description& description, Description::Name name, const T& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  description.values[name].assign(bytes.begin(), bytes.end());
}

void offer_engines(Description& heuristics) {
  const Description& graph = heuristics.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
  for (const Engine number : {tensor_cores, general}) {
    if (number == general &&
        !std::ranges::all_of(graph.parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS), is_simple))
      break;
    Description engine{.parts = {{CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph}}}};
    put(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, number);
    put(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
        number == tensor_cores ? CUDNN_NUMERICAL_NOTE_TENSOR_CORE
                               : CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP);
    heuristics.parts[CUDNN_ATTR_ENGINEHEUR_RESULTS].push_back(
        {.parts = {{CUDNN_ATTR_ENGINECFG_ENGINE, {engine}}}});
  }
}

bool finalize_plan(Description& plan) {
  constexpr auto text = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
  if (plan.values.contains(text)) {
    const auto place = plan.get<size_t>(text);
    if (place >= exported_plans().size()) return false;
    plan = exported_plans()[place];
    return true;
  }
  put(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, workspace_bytes);
  put(plan, text, exported_plans().size());
  exported_plans().push_back(plan);
  return true;
}

bool reads_narrow_type(const Description& operation) {
  return std::ranges::any_of(operation.parts, [](const auto& entry) {
    const auto type = entry.second[0].template get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE);
    return type == CUDNN_DATA_HALF || type == CUDNN_DATA_INT8;
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names in NVIDIA's header
size_t cudnnGetVersion() { return 90300; }
const char* cudnnGetErrorString(cudnnStatus_t /*status*/) { return "the double was told to"; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  recorder().expect_no_capture(__func__);
  const cudnnStatus_t status = enter(__func__);
  if (status == CUDNN_STATUS_SUCCESS) recorder().note_created(*handle = new cudnnContext, __func__);
  return status;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  if (handle->stream != nullptr) recorder().expect_finished(__func__);
  recorder().note_released(handle, __func__, "cudnnCreate");
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  const cudnnStatus_t status = enter(__func__);
  if (status == CUDNN_STATUS_SUCCESS) handle->stream = stream;
  return status;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* descriptor) {
  expect(type != CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR,
         "nothing newer than cuDNN 9.3 is used on a device");
  if (type != CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR) recorder().expect_no_capture("planning");
  const cudnnStatus_t status = enter(__func__);
  if (status == CUDNN_STATUS_SUCCESS)
    recorder().note_created(*descriptor = new Description{type}, __func__);
  return status;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  recorder().note_released(descriptor, __func__, "cudnnBackendCreateDescriptor");
  delete static_cast<Description*>(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    for (void* part : std::span(static_cast<void* const*>(values), count))
      described(descriptor).parts[name].push_back(described(part));
  } else {
    const auto* const bytes = static_cast<const std::byte*>(values);
    described(descriptor).values[name].assign(bytes, bytes + count * size_of(type));
  }
  return enter(__func__);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  Description& description = described(descriptor);
  if (description.type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) offer_engines(description);
  if (description.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR && !finalize_plan(description))
    return CUDNN_STATUS_NOT_SUPPORTED;
  return enter(__func__);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room,
                                       int64_t* count, void* values) {
  const Description& description = described(descriptor);
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    *count = std::ssize(description.parts.at(name));
    for (int64_t index = 0; index < std::min(room, *count); ++index)
      described(static_cast<void**>(values)[index]) = description.parts.at(name)[index];
  } else {
    *count = static_cast<int64_t>(description.values.at(name).size() / size_of(type));
    std::copy_n(description.values.at(name).begin(), std::min(room, *count) * size_of(type),
                static_cast<std::byte*>(values));
  }
  return enter(__func__);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variant_pack) {
  const Description& engine = described(plan)
                                  .part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
                                  .part(CUDNN_ATTR_ENGINECFG_ENGINE);
  const Description &graph = engine.part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH),
                    &pack = described(variant_pack);
  expect(engine.get<Engine>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX) == general ||
             reads_narrow_type(graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS)),
         "f32 is not computed as TF32");
  recorder().expect_on_device(pack.get<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE), workspace_bytes);
  std::map<int64_t, void*> addresses;
  for (const int64_t uid : pack.list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)) {
    addresses.emplace(uid,
                      pack.list<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(addresses.size()));
  }
  const cudnnStatus_t status = enter(__func__);
  if (status == CUDNN_STATUS_SUCCESS)
    recorder().submit(handle->stream, [graph, addresses] { evaluate(graph, addresses); });
  return status;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
