#include "kernels/cuda/cudnn_planner.h"

#include <bit>

#include "kernels/cuda/cudnn_graph.h"
#include "kernels/cuda/tail.h"
#include "schema/file_header.h"

namespace pipit::cuda {
namespace {

constexpr size_t most_workspace_bytes = size_t{128} << 20;

/// A line of pixels becomes an image of one row, which more engines take.
void add_height(Step& step) {
  step.window = {2, {WindowAxis{}, step.window[0]}};
  for_each_tensor(step, [](Tensor& tensor) {
    tensor.shape[3] = std::exchange(tensor.shape[2], 1);
    tensor.strides[3] = std::exchange(tensor.strides[2], 0);
    tensor.rank = 4;
  });
}

/// Everything that the description and the choice of an engine depend on.
uint64_t key_of(const Step& step) {
  uint64_t key = 0;
  const auto mix = [&](const auto& value) {
    key = hash_bytes(std::as_bytes(std::span(&value, 1)), key);
  };
  mix(std::array{static_cast<int>(step.op), static_cast<int>(step.reduction),
                 step.count_padding ? 1 : 0, step.groups});
  mix(step.window);
  for (const Stage& stage : step.epilogue)
    mix(std::array{static_cast<float>(stage.function), stage.alpha, stage.beta,
                   stage.swapped ? 1.0F : 0.0F});
  for_each_tensor(step, [&](const Tensor& tensor) {
    mix(std::array{tensor.shape, tensor.strides,
                   Dims{static_cast<int>(tensor.type), static_cast<int>(tensor.offset % 16),
                        tensor.starts_at(step.output()) ? 1 : 0}});
  });
  return key;
}

/// Some engines accept an operand in another layout than the output's, and then misread it.
bool is_plain_operand(const Tensor& operand, const Tensor& output) {
  if (operand.starts_at(output)) return false;
  if (operand.varies_only_along(1)) return !operand.varies_along(1) || operand.strides[1] == 1;
  return has_strides_of(operand, output);
}

bool is_open(const Step& step, Route route) {
  if (route == Route::bare || is_in_int8(step)) return route == Route::bare;
  // With one channel or one pixel, strides do not tell an engine how an operand is broadcast.
  const Tensor& output = step.output();
  if (output.shape[1] == 1 || output.elements() == int64_t{output.shape[0]} * output.shape[1])
    return false;
  const auto& stages = step.epilogue;
  const bool fuses = !stages.empty() && std::ranges::all_of(stages, [&](const Stage& stage) {
    return has_pointwise_mode(stage) &&
           (!takes_operand(stage.function) || is_plain_operand(stage.operand, output));
  });
  if (route == Route::fused) return fuses;
  return fuses && stages.size() >= 2 && stages[0].function == Function::add &&
         stages[0].operand.varies_only_along(1) && stages[1].function == Function::add;
}

/// Whether the engine keeps the step's precision, and gives the same bits in every run.
bool is_faithful(const Descriptor& engine, const Step& step) {
  std::array<cudnnBackendNumericalNote_t, 32> notes{};
  const int64_t count = engine.get_all(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                       std::span(notes).first(CUDNN_NUMERICAL_NOTE_TYPE_COUNT));
  return count >= 0 &&
         std::none_of(notes.begin(), notes.begin() + count, [&](cudnnBackendNumericalNote_t note) {
           // On f32, tensor cores mean TF32.
           return (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE &&
                   step.inputs[0].type == DataType::f32) ||
                  note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
                  note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
                  note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC || note == CUDNN_NUMERICAL_NOTE_FFT;
         });
}

class Search {
 public:
  Search(const Cudnn& cudnn, const PlanTarget& target, CudnnPlan& plan)
      : cudnn_(cudnn), target_(target), plan_(plan) {}

  bool try_route(const Step& original, Route route) {
    const Step step = routed(original, route);
    const CudnnGraph graph(step, cudnn_, target_);
    plan_.record.route = static_cast<uint64_t>(route);
    // The fallback list's engines fuse anything, but more slowly than a bare product and a tail.
    return try_engines(step, graph, CUDNN_HEUR_MODE_A) ||
           (route == Route::bare && try_engines(step, graph, CUDNN_HEUR_MODE_FALLBACK));
  }

  bool lacked_memory() const { return lacked_memory_; }

 private:
  /// Notes why `descriptor` failed, if it did.
  bool is_made(const Descriptor& descriptor) {
    lacked_memory_ |= cudnn_.check(descriptor.status(), "", nullptr) == PIPIT_OUT_OF_MEMORY;
    return static_cast<bool>(descriptor);
  }

  bool try_engines(const Step& step, const CudnnGraph& graph, cudnnBackendHeurMode_t mode) {
    Descriptor heuristics(cudnn_, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph.descriptor())
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    if (target_.is_for_heuristics) heuristics.set(target_.name, target_.type, target_.value);
    if (!is_made(heuristics.finalize())) return false;

    constexpr int most_configs = 64;
    std::array<Descriptor, most_configs> configs;
    std::array<cudnnBackendDescriptor_t, most_configs> handles{};
    const auto read = [&](std::span<cudnnBackendDescriptor_t> into) {
      return std::min<int64_t>(
          heuristics.get_all(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, into),
          most_configs);
    };
    const int64_t offered = read({});
    for (int index = 0; index < offered; ++index) {
      configs[index] = Descriptor(cudnn_, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
      if (!is_made(configs[index])) return false;
      handles[index] = configs[index].get();
    }
    const int64_t count =
        offered > 0 ? std::max<int64_t>(read(std::span(handles).first(offered)), 0) : 0;
    return std::any_of(configs.begin(), configs.begin() + count,
                       [&](const Descriptor& config) { return try_config(step, config); });
  }

  bool try_config(const Step& step, const Descriptor& config) {
    const Descriptor engine(cudnn_, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendDescriptor_t handle = engine.get();
    if (!engine ||
        config.get_all(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                       std::span(&handle, 1)) < 0 ||
        !is_faithful(engine, step)) {
      return false;
    }
    plan_.descriptor = Descriptor(cudnn_, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan_.descriptor.set(target_.name_in_plan, target_.type, target_.value)
        .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config)
        .finalize();
    if (!is_made(plan_.descriptor)) return false;
    plan_.measure_workspace();
    if (plan_.workspace_bytes > most_workspace_bytes) plan_.descriptor = {};
    int64_t number = -1;
    engine.get_all(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, std::span(&number, 1));
    pipit_error name{};
    Message(&name) << (is_in_int8(step) ? "int8_" : "")
                   << (plan_.record.route == static_cast<uint64_t>(Route::bare) ? "bare" : "fused")
                   << "_engine_" << number;
    std::copy_n(name.message, plan_.record.name.size() - 1, plan_.record.name.begin());
    return static_cast<bool>(plan_.descriptor);
  }

  const Cudnn& cudnn_;
  const PlanTarget& target_;
  CudnnPlan& plan_;
  bool lacked_memory_ = false;
};

}  // namespace

bool needs_tail(const Step& step, Route route) {
  const Tensor& output = step.output();
  return route == Route::bare && (!step.epilogue.empty() || output.type != step.inputs[0].type ||
                                  !has_strides_of(output, with_dense_strides(output, 1)));
}

Tensor bare_result_of(const Step& step) {
  return dense_like(step.output(), is_in_int8(step) ? DataType::f32 : step.inputs[0].type, 1);
}

Step routed(const Step& step, Route route) {
  Step result = step;
  if (route == Route::residual_first) std::swap(result.epilogue[0], result.epilogue[1]);
  if (route == Route::bare) result.epilogue = {};
  if (needs_tail(step, route)) result.outputs[0] = bare_result_of(step);
  if (result.window.size() == 1) add_height(result);
  return result;
}

pipit_status find_plan(const Step& step, CudaContext& context, const CudnnPlan*& plan,
                       pipit_error* error) {
  const uint64_t key = key_of(step);
  plan = context.plans().find(key);
  if (plan == nullptr) {
    PlanTarget target;
    PIPIT_TRY(context.get_plan_target(target, error));
    CudnnPlan made{{.key = key}};
    Search search(context.cudnn(), target, made);
    for (const Route route : {Route::residual_first, Route::fused, Route::bare}) {
      if (is_open(step, route) && search.try_route(step, route)) break;
    }
    // Its answer would be kept, though the next attempt may have the memory.
    if (search.lacked_memory())
      return fail(error, PIPIT_OUT_OF_MEMORY, "cuDNN had no memory to plan with");
    plan = context.plans().add(std::move(made));
    if (plan == nullptr) return fail(error, PIPIT_OUT_OF_MEMORY, "no memory for a plan");
  }
  if (!plan->descriptor) plan = nullptr;
  return PIPIT_OK;
}

}  // namespace pipit::cuda
