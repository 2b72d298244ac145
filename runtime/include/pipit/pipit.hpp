// Owners for the handles of pipit.h and vision.h, whose comments apply here too. Nothing throws.
// They may be destroyed, moved and assigned in any order: an Instance keeps its model, its context
// and the weights that it borrows alive, and a oneDNN context its CPU context. Only the memory that
// you provide (a loaded model's bytes, a bare-metal context's memory, a block) is yours to keep.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <utility>

#include "pipit/pipit.h"
#include "pipit/vision.h"

namespace pipit {

class [[nodiscard]] Status {
 public:
  /// Calls a function of the C API, adding its last argument.
  template <class Function, class... Arguments>
  static Status of(Function function, Arguments... arguments) {
    Status status;
    status.code_ = function(arguments..., &status.error_);
    return status;
  }

  Status() = default;
  Status(pipit_status code, const pipit_error& error) : code_(code), error_(error) {}

  bool ok() const { return code_ == PIPIT_OK; }
  pipit_status code() const { return code_; }
  const char* message() const { return error_.message; }

 private:
  pipit_status code_ = PIPIT_OK;
  pipit_error error_{};
};

class Model {
 public:
  Model() = default;
  Model(Model&& other) noexcept : model_(std::exchange(other.model_, {})) {}
  Model& operator=(Model&& other) noexcept {
    std::swap(model_, other.model_);
    return *this;
  }
  ~Model() { pipit_model_close(&model_); }

  /// If they succeed, these two replace what it held. Instances of that model go on running it.
  Status open(const char* path) { return replace(pipit_model_open, path); }
  Status load(std::span<const std::byte> bytes) {
    return replace(pipit_model_load, bytes.data(), bytes.size());
  }

  const char* version() const { return pipit_model_version(&model_); }
  size_t label_count() const { return pipit_model_label_count(&model_); }
  const char* label(size_t index) const { return pipit_model_label(&model_, index); }
  pipit_task task() const { return pipit_model_task(&model_); }
  const pipit_model* get() const { return &model_; }

 private:
  template <class Function, class... Arguments>
  Status replace(Function function, Arguments... arguments) {
    Model next;
    const Status status = Status::of(function, &next.model_, arguments...);
    if (status.ok()) std::swap(model_, next.model_);
    return status;
  }

  pipit_model model_{};
};

class Context {
 public:
  /// These four replace what it held, and fail while an instance or another context uses that.
  Status create_cpu(int threads = 0) { return create(pipit_cpu_context_create, threads); }
  Status create_baremetal(pipit_context_memory& memory) {
    return create(pipit_baremetal_context_create, &memory);
  }
  Status create_onednn(const Context& cpu) {
    if (&cpu == this) return {PIPIT_INVALID_ARGUMENT, {"a context cannot be built on itself"}};
    return create(pipit_onednn_context_create, cpu.get());
  }

  Status create_cuda(const pipit_cuda_options& options = {}) {
    return create(pipit_cuda_context_create, &options);
  }

  Status pin(std::span<const int> cores) {
    return Status::of(pipit_cpu_context_pin, context_.get(), cores.data(), cores.size());
  }
  int threads() const { return pipit_context_threads(get()); }
  pipit_context* get() const { return context_.get(); }

 private:
  struct Release {
    void operator()(pipit_context* context) const { pipit_context_release(context); }
  };

  template <class Function, class Argument>
  Status create(Function function, Argument argument) {
    if (const Status status = Status::of(pipit_context_destroy, get()); !status.ok()) return status;
    [[maybe_unused]] const pipit_context* const destroyed = context_.release();
    pipit_context* context = nullptr;
    const Status status = Status::of(function, argument, &context);
    context_.reset(context);
    return status;
  }

  std::unique_ptr<pipit_context, Release> context_;
};

struct InstanceOptions {
  const Context& context;
  std::span<const pipit_kernel_library* const> libraries;
  std::span<const pipit_pin> pins = {};
  const pipit_instance* weights_of = nullptr;
  bool step_by_step = false;

  pipit_instance_options get() const {
    return {context.get(), libraries.data(), libraries.size(),    pins.data(),
            pins.size(),   weights_of,       step_by_step ? 1 : 0};
  }
};

class Instance {
 public:
  static Status measure(const Model& model, const InstanceOptions& options, pipit_memory& memory) {
    const pipit_instance_options plain = options.get();
    return Status::of(pipit_instance_measure, model.get(), &plain, &memory);
  }

  /// Creates the instance in `block`, which stays the caller's.
  Status create(const Model& model, const InstanceOptions& options, std::span<std::byte> block) {
    if (!block.empty() && static_cast<const void*>(options.weights_of) == block.data())
      return {PIPIT_INVALID_ARGUMENT, {"the block holds the weights that are to be shared"}};
    make_way(options);
    const pipit_instance_options plain = options.get();
    pipit_instance* instance = nullptr;
    const Status status = Status::of(pipit_instance_create, model.get(), &plain, block.data(),
                                     block.size(), &instance);
    if (status.ok()) instance_.reset(instance);
    return status;
  }

  /// Creates the instance in a block from the heap, which this object owns. `sizes`, if given,
  /// receives what was measured.
  Status create(const Model& model, const InstanceOptions& options, pipit_memory* sizes = nullptr) {
    make_way(options);
    pipit_memory memory{};
    if (const Status status = measure(model, options, memory); !status.ok()) return status;
    if (sizes != nullptr) *sizes = memory;
    auto* const block = static_cast<std::byte*>(pipit_allocate_block(memory.block_bytes));
    if (block == nullptr) return {PIPIT_OUT_OF_MEMORY, {"the heap has no room for the instance"}};
    const Status status = create(model, options, {block, memory.block_bytes});
    if (status.ok()) {
      pipit_instance_adopt_block(get());
    } else {
      std::free(block);
    }
    return status;
  }

  size_t input_count() const { return pipit_input_count(get()); }
  size_t output_count() const { return pipit_output_count(get()); }
  Status input(size_t index, pipit_tensor& tensor) const {
    return Status::of(pipit_input, get(), index, &tensor);
  }
  Status output(size_t index, pipit_tensor& tensor) const {
    return Status::of(pipit_output, get(), index, &tensor);
  }
  Status find_input(const char* name, pipit_tensor& tensor) const {
    return Status::of(pipit_find_input, get(), name, &tensor);
  }
  Status find_output(const char* name, pipit_tensor& tensor) const {
    return Status::of(pipit_find_output, get(), name, &tensor);
  }

  Status select_shapes(std::span<const pipit_shape> shapes) {
    return Status::of(pipit_select_shapes, instance_.get(), shapes.data(), shapes.size());
  }
  Status reset_state() { return Status::of(pipit_reset_state, instance_.get()); }
  Status run() { return Status::of(pipit_run, instance_.get()); }
  Status start(unsigned flags = 0) { return Status::of(pipit_start, instance_.get(), flags); }
  Status wait() { return Status::of(pipit_wait, instance_.get()); }

  Status set_frame(const pipit_frame& frame, pipit_frame_map& map,
                   const pipit_frame_options& options = {}) {
    return Status::of(pipit_set_frame, instance_.get(), &frame, &options, &map);
  }
  /// These two write into `room`, and set `found` to the part of it that they have filled.
  Status decode_classes(const pipit_frame_map& map, std::span<pipit_class> room,
                        std::span<pipit_class>& found) const {
    size_t count = 0;
    const Status status =
        Status::of(pipit_decode_classes, get(), &map, room.data(), room.size(), &count);
    found = room.first(count);
    return status;
  }
  Status decode_boxes(const pipit_frame_map& map, std::span<pipit_detection> room,
                      std::span<pipit_detection>& found,
                      const pipit_thresholds& thresholds = {}) const {
    size_t count = 0;
    const Status status =
        Status::of(pipit_decode_boxes, get(), &map, &thresholds, room.data(), room.size(), &count);
    found = room.first(count);
    return status;
  }
  Status decode_mask(const pipit_frame_map& map, std::span<uint8_t> classes,
                     pipit_mask& mask) const {
    return Status::of(pipit_decode_mask, get(), &map, classes.data(), classes.size(), &mask);
  }
  Status decode_text(const pipit_frame_map& map, std::span<char> text) const {
    return Status::of(pipit_decode_text, get(), &map, text.data(), text.size());
  }

  pipit_instance* get() const { return instance_.get(); }

 private:
  struct Destroy {
    void operator()(pipit_instance* instance) const { pipit_instance_destroy(instance); }
  };

  /// Destroys the old instance before a new one takes memory, unless that is to read its weights.
  void make_way(const InstanceOptions& options) {
    if (options.weights_of != get()) instance_.reset();
  }

  std::unique_ptr<pipit_instance, Destroy> instance_;
};

}  // namespace pipit
