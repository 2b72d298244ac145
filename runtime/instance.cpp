// Measures, creates and destroys instances.
#include "runtime/instance.h"

#include <cstring>
#include <memory>

#include "runtime/error.h"
#include "runtime/kernel_choice.h"
#include "runtime/model.h"
#include "schema/simplify.h"

namespace pipit {
namespace {

/// Lays an instance out in a block, or only counts the bytes when there is no block. One walk does
/// both, so that they cannot disagree.
class Assembler {
 public:
  Assembler(const pipit_model& model, const pipit_instance_options& options,
            std::span<std::byte> block, pipit_error* error)
      : model_(description_of(model)), options_(options), block_(block), error_(error) {
    // The rule that no step writes a constant was checked at load.
    regions_[Storage::constant] = const_cast<std::byte*>(constants_of(model).data());
  }

  pipit_status assemble() {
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
  bool is_for_device(const fb::Program& candidate) const {
    return candidate.device() == options_.context->device();
  }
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
      std::ranges::transform(sizes.items, region_sizes(model_, program(index)).items,
                             sizes.items.begin(), std::ranges::max);
    }
    if (first < 0) {
      return fail(error_, PIPIT_UNSUPPORTED, "the model has no program for ",
                  fb::EnumNameDevice(options_.context->device()), "; compile it for that device");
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
    *instance_ = {&model_,          options_.context, programs,
                  &programs[first], regions_,         options_.context->make_executor(executor)};
    if (!has_executor()) {
      std::memset(regions_[Storage::state], 0, sizes[Storage::state]);
      return PIPIT_OK;
    }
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

  pipit_status bind_program(int index) {
    const fb::Program& description = program(index);
    const auto steps = take_array<BoundStep>(description.steps()->size());
    if (instance_ != nullptr) instance_->programs[index] = {&description, steps};
    for (int step = 0; step < size_of(description.steps()); ++step) {
      PIPIT_TRY(bind_step(description, *description.steps()->Get(step),
                          steps.empty() ? nullptr : &steps[step]));
    }
    return check_room();
  }

  Step decode(const fb::Program& description, const fb::Step& entry) const {
    return simplified(decode_step(description, entry, regions_));
  }

  pipit_status bind_step(const fb::Program& description, const fb::Step& entry, BoundStep* bound) {
    const Step step = decode(description, entry);
    if (step.output().elements() == 0) {
      return fail(error_, PIPIT_INVALID_MODEL, "step \"", name_of(entry), "\" computes nothing");
    }
    Choice choice;
    PIPIT_TRY(choose_kernel(step, entry, options_, choice, error_));
    largest_scratch_ = std::max(largest_scratch_, choice.offer.scratch_bytes);

    KernelMemory memory{.state = take(memory_.state_bytes, choice.offer.state_bytes)};
    memory.is_packed = find_packed(step, entry, choice, memory.packed);
    if (!memory.is_packed) memory.packed = take(memory_.packed_bytes, choice.offer.packed_bytes);
    PIPIT_TRY(check_room());
    if (bound == nullptr) return PIPIT_OK;

    const pipit_status status = choice.kernel->prepare(step, memory, *options_.context, error_);
    if (status == PIPIT_OK) {
      *bound = {choice.kernel, memory.state, choice.library, memory.packed};
    } else {
      Message(error_) << " (preparing \"" << name_of(entry) << "\")";
    }
    return status;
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
      const Step twin = decode(program(home), *link);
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
  const pipit_instance_options& options_;
  std::span<std::byte> block_;
  pipit_error* error_;
  Regions regions_{};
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

pipit_status check_arguments(const pipit_model* model, const pipit_instance_options* options,
                             bool has_result, pipit_error* error) {
  if (model == nullptr || model->bytes == nullptr || options == nullptr || !has_result) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "an argument is null, or the model is not loaded");
  }
  return check_options(description_of(*model), *options, error);
}

}  // namespace
}  // namespace pipit

using namespace pipit;

pipit_status pipit_instance_measure(const pipit_model* model, const pipit_instance_options* options,
                                    pipit_memory* memory, pipit_error* error) {
  PIPIT_TRY(check_arguments(model, options, memory != nullptr, error));
  const Turn turn(*options->context);
  Assembler assembler(*model, *options, {}, error);
  PIPIT_TRY(assembler.assemble());
  *memory = assembler.memory();
  return PIPIT_OK;
}

pipit_status pipit_instance_create(const pipit_model* model, const pipit_instance_options* options,
                                   void* block, size_t block_bytes, pipit_instance** instance,
                                   pipit_error* error) {
  if (instance != nullptr) *instance = nullptr;
  PIPIT_TRY(check_arguments(model, options, instance != nullptr, error));
  if (block == nullptr || reinterpret_cast<uintptr_t>(block) % PIPIT_BLOCK_ALIGNMENT != 0) {
    return fail(error, PIPIT_INVALID_ARGUMENT, "the block must be aligned to ",
                PIPIT_BLOCK_ALIGNMENT, " and not null");
  }
  const Turn turn(*options->context);
  Assembler assembler(*model, *options, {static_cast<std::byte*>(block), block_bytes}, error);
  const pipit_status status = assembler.assemble();
  if (status == PIPIT_OK) {
    ++options->context->users;
    *instance = assembler.instance();
  } else if (assembler.instance() != nullptr) {
    release(*assembler.instance());
  }
  return status;
}

void pipit_instance_destroy(pipit_instance* instance) {
  if (instance == nullptr) return;
  {
    const Turn turn(*instance->context);
    release(*instance);
  }
  --instance->context->users;
}
