// Measures, creates and destroys instances.
#include "runtime/instance.h"

#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/chain.h"
#include "runtime/error.h"
#include "runtime/kernel_choice.h"
#include "runtime/model.h"
#include "schema/groups.h"

namespace pipit {
namespace {

/// Lays an instance out in a block, or only counts the bytes when there is no block. One walk does
/// both, so that they cannot disagree.
class Assembler {
 public:
  Assembler(const pipit_model& model, const pipit_instance_options& options, bool trains,
            std::span<std::byte> block, pipit_error* error)
      : model_(description_of(model)),
        device_(trains ? Device::training : options.context->device()),
        drop_pages_(model.drop_pages),
        options_(options),
        block_(block),
        error_(error),
        regions_(constant_regions(model)),
        denormals_(options.context->denormals_for(model, device_)) {}

  pipit_status assemble() {
    // Kernels look at constants when they plan and pack, so the mode holds from here on.
    if (denormals_ == Denormals::kept) options_.context->keep_denormals();
    PIPIT_TRY(place_regions());
    for (int index = 0; index < size_of(model_.programs()); ++index) {
      if (is_for_device(program(index))) PIPIT_TRY(bind_program(index));
    }
    return place_scratch();
  }

  const pipit_memory& memory() const { return memory_; }
  pipit_instance* instance() const { return instance_; }

 private:
  const fb::Program& program(int index) const { return *model_.programs()->Get(index); }
  bool is_for_device(const fb::Program& candidate) const { return candidate.device() == device_; }
  bool has_executor() const { return options_.context->executor_bytes() > 0; }

  /// The next `bytes` of the block, counted under `account`. Null once the block has run out.
  std::byte* take(size_t& account, size_t bytes) {
    const size_t start = memory_.block_bytes;
    account += align_up(bytes);
    memory_.block_bytes += align_up(bytes);
    return memory_.block_bytes <= block_.size() ? block_.data() + start : nullptr;
  }

  template <class T>
  std::span<T> take_array(size_t count) {
    auto* const items = reinterpret_cast<T*>(take(memory_.state_bytes, count * sizeof(T)));
    if (items == nullptr) return {};
    std::uninitialized_value_construct_n(items, count);
    return {items, count};
  }

  pipit_status check_room() const {
    if (block_.data() == nullptr || memory_.block_bytes <= block_.size()) return PIPIT_OK;
    return fail(error_, PIPIT_OUT_OF_MEMORY, "the block of ", block_.size(),
                " bytes is too small; pipit_instance_measure gives the size");
  }

  pipit_status place_regions() {
    int first = -1;
    RegionSizes sizes;
    for (int index = size_of(model_.programs()) - 1; index >= 0; --index) {
      if (!is_for_device(program(index))) continue;
      first = index;
      RegionSizes own = region_sizes(model_, program(index));
      if (size_of(program(index).groups()) > 0 && !has_executor()) {
        own[Storage::arena] = used_arena_bytes(program(index), [&](int step, int count) {
          return plan_chain(program(index), step, count).has_value();
        });
      }
      std::ranges::transform(sizes.items, own.items, sizes.items.begin(), std::ranges::max);
    }
    if (first < 0) {
      return fail(error_, PIPIT_UNSUPPORTED, "the model has no program for ",
                  fb::EnumNameDevice(device_),
                  device_ == Device::training ? "; compile it with --train"
                                              : "; compile it for that device");
    }
    const auto self = take_array<pipit_instance>(1);
    const auto programs = take_array<BoundProgram>(model_.programs()->size());
    void* const executor = take(memory_.state_bytes, options_.context->executor_bytes());
    if (has_executor()) {
      for (const uint64_t bytes : sizes.items) memory_.device_bytes += bytes;
    } else {
      regions_[Storage::state] = take(memory_.state_bytes, sizes[Storage::state]);
      regions_[Storage::ports] = take(memory_.arena_bytes, sizes[Storage::ports]);
      regions_[Storage::arena] = take(memory_.arena_bytes, sizes[Storage::arena]);
    }
    PIPIT_TRY(check_room());
    if (self.empty()) return PIPIT_OK;

    instance_ = self.data();
    instance_->model = &model_;
    instance_->context = options_.context;
    instance_->programs = programs;
    instance_->selected = &programs[first];
    instance_->regions = regions_;
    instance_->executor = options_.context->make_executor(executor);
    instance_->denormals = denormals_;
    if (!has_executor()) {
      std::memset(regions_[Storage::state], 0, sizes[Storage::state]);
      return PIPIT_OK;
    }
    instance_->convert_frame = options_.libraries[0]->device->convert_frame;
    PIPIT_TRY(instance_->executor->reserve(sizes, regions_[Storage::constant], instance_->regions,
                                           error_));
    regions_ = instance_->regions;
    return PIPIT_OK;
  }

  pipit_status place_scratch() {
    if (has_executor()) {
      memory_.device_bytes += largest_scratch_;
      return instance_ == nullptr
                 ? PIPIT_OK
                 : instance_->executor->record(*instance_, largest_scratch_, error_);
    }
    std::byte* const scratch = take(memory_.scratch_bytes, largest_scratch_);
    if (instance_ != nullptr) instance_->scratch = scratch;
    return check_room();
  }

  pipit_status bind_program(int home) {
    const fb::Program& description = program(home);
    const auto steps = take_array<BoundStep>(description.steps()->size());
    if (instance_ != nullptr) instance_->programs[home] = {&description, steps};
    GroupCursor cursor(description);
    for (int first = 0, count = 0; first < size_of(description.steps()); first += count) {
      count = cursor.steps_from(first);
      const std::optional<Chain> chain = plan_chain(description, first, count);
      for (int step = first; step < first + count; ++step) {
        PIPIT_TRY(bind_step(home, step, chain.has_value(), steps.empty() ? nullptr : &steps[step]));
      }
      if (chain) bind_chain(*chain, steps.empty() ? steps : steps.subspan(first, count));
    }
    return check_room();
  }

  /// Nothing if the steps are to run one by one.
  std::optional<Chain> plan_chain(const fb::Program& description, int first, int count) const {
    if (count < 2 || has_executor() || options_.step_by_step != 0) return std::nullopt;
    Chain chain;
    for (int index = first; index < first + count; ++index) {
      const fb::Step& entry = *description.steps()->Get(index);
      const Step step = decode(description, index);
      Choice choice;
      if (step.output().elements() == 0 ||
          choose_kernel(step, entry, options_, choice, nullptr) != PIPIT_OK ||
          choice.kernel->run_band == nullptr || choice.offer.is_whole)
        return std::nullopt;
      chain.append(step, *choice.kernel, choice.offer.banding);
    }
    return chain.plan(options_.context->threads()) ? std::optional(chain) : std::nullopt;
  }

  void bind_chain(const Chain& planned, std::span<BoundStep> steps) {
    largest_scratch_ = std::max(largest_scratch_, planned.scratch_bytes());
    const auto room = take_array<Chain>(1);
    if (room.empty()) return;
    Chain& chain = room[0] = planned;
    for (int index = 0; BoundStep& step : steps) {
      chain.bind(index++, step.state);
      step.is_left_to_chain = &step != &steps.back();
    }
    steps.back().chain = &chain;
  }

  Step decode(const fb::Program& description, int index) const {
    return step_for_kernels(description, index, regions_);
  }

  pipit_status bind_step(int home, int index, bool is_chained, BoundStep* bound) {
    const fb::Step& entry = *program(home).steps()->Get(index);
    const Step step = decode(program(home), index);
    if (step.output().elements() == 0) {
      return fail(error_, PIPIT_INVALID_MODEL, "step \"", name_of(entry), "\" computes nothing");
    }
    Choice choice;
    PIPIT_TRY(choose_kernel(step, entry, options_, choice, error_));
    if (!is_chained) largest_scratch_ = std::max(largest_scratch_, choice.offer.scratch_bytes);

    KernelMemory memory{.state = take(memory_.state_bytes, choice.offer.state_bytes)};
    memory.is_packed = borrow_packed(step, home, index, choice, memory.packed) ||
                       find_packed(step, entry, choice, memory.packed);
    if (!memory.is_packed) memory.packed = take(memory_.packed_bytes, choice.offer.packed_bytes);
    PIPIT_TRY(check_room());
    if (bound == nullptr) return PIPIT_OK;

    const pipit_status status = choice.kernel->prepare(step, memory, *options_.context, error_);
    if (status == PIPIT_OK) {
      *bound = {choice.kernel,
                memory.state,
                choice.library,
                memory.packed,
                choice.offer.packed_bytes,
                choice.offer.packed_format};
      if (packs_constant(step, choice)) let_go_of(step.inputs[1]);
    } else {
      Message(error_) << " (preparing \"" << name_of(entry) << "\")";
    }
    return status;
  }

  static bool packs_constant(const Step& step, const Choice& choice) {
    return choice.offer.packed_bytes > 0 && step.inputs[1].storage == Storage::constant;
  }

  void let_go_of(const Tensor& weights) const {
    // Smaller ones are not worth a system call.
    constexpr uint64_t least_bytes = 64 << 10;
    const uint64_t bytes = reach_of(weights) - weights.offset;
    if (drop_pages_ != nullptr && !has_executor() && bytes >= least_bytes)
      drop_pages_(weights.data, bytes);
  }

  /// Looks at the same step of the instance whose weights the caller offered.
  bool borrow_packed(const Step& step, int home, int index, const Choice& choice,
                     std::byte*& packed) const {
    if (options_.weights_of == nullptr || !packs_constant(step, choice)) return false;
    const BoundStep& theirs = options_.weights_of->programs[home].steps[index];
    const bool is_same = theirs.kernel == choice.kernel &&
                         theirs.packed_bytes == choice.offer.packed_bytes &&
                         theirs.packed_format == choice.offer.packed_format;
    if (is_same) packed = theirs.packed;
    return is_same;
  }

  /// Looks for an earlier step that packs the same weights in the same way.
  bool find_packed(const Step& step, const fb::Step& entry, const Choice& choice,
                   std::byte*& packed) const {
    // Bounds the time that a long chain of steps with different formats can take.
    constexpr int most_twins = 16;
    const fb::Step* link = &entry;
    for (int tried = 0; choice.offer.packed_bytes > 0 && tried < most_twins; ++tried) {
      const int home = link->twin_program(), index = link->twin_step();
      if (home < 0) break;
      link = program(home).steps()->Get(index);
      const Step twin = decode(program(home), index);
      Choice other;
      if (choose_kernel(twin, *link, options_, other, nullptr) == PIPIT_OK &&
          other.kernel == choice.kernel && other.offer.packed_bytes == choice.offer.packed_bytes &&
          other.offer.packed_format == choice.offer.packed_format &&
          twin.inputs[1].starts_at(step.inputs[1])) {
        if (instance_ != nullptr) packed = instance_->programs[home].steps[index].packed;
        return true;
      }
    }
    return false;
  }

  const fb::Model& model_;
  Device device_;
  decltype(pipit_model::drop_pages) drop_pages_;
  const pipit_instance_options& options_;
  std::span<std::byte> block_;
  pipit_error* error_;
  Regions regions_;
  Denormals denormals_;
  pipit_memory memory_{};
  size_t largest_scratch_ = 0;
  pipit_instance* instance_ = nullptr;
};

void release(pipit_instance& instance) {
  if (instance.executor != nullptr) instance.executor->destroy(instance);
  for (const BoundProgram& program : instance.programs) {
    for (const BoundStep& step : program.steps) {
      if (step.kernel != nullptr && step.kernel->release != nullptr)
        step.kernel->release(step.state);
    }
  }
}

bool reads_weights_in(const pipit_instance& reader, const pipit_instance& owner) {
  for (const BoundProgram& program : reader.programs) {
    for (const BoundStep& step : program.steps) {
      // An address below the block wraps around to a large offset.
      const uintptr_t offset =
          reinterpret_cast<uintptr_t>(step.packed) - reinterpret_cast<uintptr_t>(&owner);
      if (offset < owner.block_bytes) return true;
    }
  }
  return false;
}

/// Keeps alive what a new instance reads, until pipit_instance_destroy.
void hold_sources(pipit_instance& instance, const pipit_model& model,
                  const pipit_instance* weights_of) {
  ++instance.context->holders;
  instance.held_model = model;
  if (model.add_holders != nullptr) model.add_holders(model.bytes, 1);
  // The weights may come from further back. Passing over the instances that only handed them on
  // keeps the chain short, and a block that is the caller's cannot be held.
  while (weights_of != nullptr &&
         (weights_of->free_block == nullptr || !reads_weights_in(instance, *weights_of)))
    weights_of = weights_of->lender;
  instance.lender = const_cast<pipit_instance*>(weights_of);
  if (instance.lender != nullptr) ++instance.lender->block_holders;
}

pipit_status check_arguments(const pipit_model* model, const pipit_instance_options* options,
                             bool trains, bool has_result, pipit_error* error) {
  if (model == nullptr || model->bytes == nullptr || options == nullptr || !has_result) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "an argument is null, or the model is not loaded");
  }
  PIPIT_TRY(check_options(description_of(*model), *options, error));
  if (const pipit_instance* const other = options->weights_of;
      other != nullptr && (other->model != &description_of(*model) || trains ||
                           other->selected->description->device() != options->context->device())) {
    return fail(
        error, PIPIT_INVALID_ARGUMENT,
        "weights can be shared only with an instance of the same model on the same kind of device");
  }
  return PIPIT_OK;
}

}  // namespace

pipit_status measure_instance(const pipit_model* model, const pipit_instance_options* options,
                              bool trains, pipit_memory* memory, pipit_error* error) {
  PIPIT_TRY(check_arguments(model, options, trains, memory != nullptr, error));
  const Turn turn(*options->context);
  Assembler assembler(*model, *options, trains, {}, error);
  PIPIT_TRY(assembler.assemble());
  *memory = assembler.memory();
  return PIPIT_OK;
}

pipit_status create_instance(const pipit_model* model, const pipit_instance_options* options,
                             bool trains, void* block, size_t block_bytes,
                             pipit_instance** instance, pipit_error* error) {
  if (instance != nullptr) *instance = nullptr;
  PIPIT_TRY(check_arguments(model, options, trains, instance != nullptr, error));
  if (block == nullptr || reinterpret_cast<uintptr_t>(block) % PIPIT_BLOCK_ALIGNMENT != 0) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "the block must be aligned to ",
                PIPIT_BLOCK_ALIGNMENT, " and not null");
  }
  const Turn turn(*options->context);
  Assembler assembler(*model, *options, trains, {static_cast<std::byte*>(block), block_bytes},
                      error);
  const pipit_status status = assembler.assemble();
  if (status == PIPIT_OK) {
    *instance = assembler.instance();
    (*instance)->block_bytes = assembler.memory().block_bytes;
    hold_sources(**instance, *model, options->weights_of);
  } else if (assembler.instance() != nullptr) {
    release(*assembler.instance());
  }
  return status;
}

}  // namespace pipit

using namespace pipit;

pipit_status pipit_instance_measure(const pipit_model* model, const pipit_instance_options* options,
                                    pipit_memory* memory, pipit_error* error) {
  return measure_instance(model, options, false, memory, error);
}

pipit_status pipit_instance_create(const pipit_model* model, const pipit_instance_options* options,
                                   void* block, size_t block_bytes, pipit_instance** instance,
                                   pipit_error* error) {
  return create_instance(model, options, false, block, block_bytes, instance, error);
}

void pipit_instance_destroy(pipit_instance* instance) {
  if (instance == nullptr) return;
  {
    const Turn turn(*instance->context);
    release(*instance);
  }
  pipit_context_release(instance->context);
  pipit_model_close(&instance->held_model);
  // Only the block outlives the instance, for as long as others read the weights in it.
  while (instance != nullptr && --instance->block_holders == 0) {
    pipit_instance* const ended = std::exchange(instance, instance->lender);
    if (ended->free_block != nullptr) ended->free_block(ended);
  }
}
