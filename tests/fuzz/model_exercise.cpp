#include "tests/fuzz/model_exercise.h"

#include <cstdlib>
#include <cstring>
#include <vector>

#include "apps/cli/backend.h"
#include "pipit/training.h"
#include "platforms/baremetal/serial_context.h"
#include "runtime/kernel_choice.h"
#include "runtime/model.h"
#include "schema/groups.h"
#include "schema/simplify.h"
#include "schema/step_rules.h"
#include "tests/fuzz/block.h"
#include "tests/fuzz/dice.h"

namespace pipit::test {
namespace {

constexpr size_t most_bytes = 16 << 20;
/// In the multiply-adds of a vector kernel.
constexpr int64_t most_cost = 12'000'000;

void require(bool promise) {
  if (!promise) std::abort();
}

/// Shares work out as threads would, and then does the shares in turn, so that a run repeats.
class PretendedCpu final : public SerialContext {
 public:
  int threads() const override { return thread_count; }
  InstructionSet instruction_set() const override { return set; }
  bool is_in_task() const override { return depth_ > 0; }
  void run_tasks(int count, Task task, const void* closure) override {
    ++depth_;
    SerialContext::run_tasks(count, task, closure);
    --depth_;
  }

  int thread_count = 1;
  InstructionSet set = widest_instruction_set();

 private:
  int depth_ = 0;
};

int64_t cost_of(const Step& step, const pipit_kernel_library* library) {
  const bool is_plain = library == nullptr || std::string_view(library->name) == "reference";
  int64_t cost = static_cast<int64_t>(work_of(step)) * (is_plain ? 100 : 2);
  for_each_tensor(step,
                  [&](const Tensor& tensor) { cost += tensor.elements() * (is_plain ? 100 : 8); });
  return cost;
}

class Exercise {
 public:
  Exercise(const pipit_model& model, uint32_t variant) : model_(model), dice_(variant) {
    const uint32_t machine = variant % machine_count;
    if (machine >= first_simd_machine && cpu_.set != InstructionSet::neon)
      cpu_.set = std::min(cpu_.set, instruction_sets[machine - first_simd_machine]);
    cpu_.thread_count = dice_.among({1, 2, 3, 7});
    const char* library = machine == reference_machine ? "reference" : "simd";
    options_ = {.context = &cpu_, .step_by_step = dice_.one_in(8) ? 1 : 0};
    if constexpr (PIPIT_ONEDNN != 0) {
      if (machine == onednn_machine) {
        library = "onednn";
        place_ = dice_.one_in(4) ? Block::Place::after_guard : Block::Place::before_guard;
        require(pipit_onednn_context_create(&cpu_, &options_.context, &error_) == PIPIT_OK);
      }
    }
    libraries_ = cli::training_libraries({library});
    options_.libraries = libraries_.data();
    options_.library_count = libraries_.size();
  }
  Exercise(const Exercise&) = delete;
  Exercise& operator=(const Exercise&) = delete;
  ~Exercise() { pipit_context_destroy(options_.context, nullptr); }

  void run_instance(bool trains) {
    pipit_memory memory{};
    const auto measure = trains ? pipit_training_measure : pipit_instance_measure;
    if (measure(&model_, &options_, &memory, &error_) != PIPIT_OK ||
        memory.block_bytes > most_bytes || !is_cheap(trains ? Device::training : Device::cpu))
      return;
    const Block block(memory.block_bytes);
    fill(block.bytes(), dice_.among({DataType::f32, DataType::i64}));
    pipit_instance* instance = nullptr;
    const auto create = trains ? pipit_training_create : pipit_instance_create;
    const pipit_status status =
        create(&model_, &options_, block.data(), memory.block_bytes, &instance, &error_);
    require(status != PIPIT_OUT_OF_MEMORY);
    if (status != PIPIT_OK) return;
    if (trains) {
      train(instance);
    } else {
      infer(instance);
    }
    pipit_instance_destroy(instance);
  }

  /// An instance's block hides a kernel that strays from one of its parts into the next.
  void run_steps_alone() {
    const Turn turn(*options_.context);
    int64_t cost = 0;
    for (const fb::Program* program : *description_of(model_).programs()) {
      for (const fb::Step* entry : *program->steps()) {
        Step step = decode_step(*program, *entry, constant_regions(model_));
        if (step.output().elements() == 0) continue;
        step = simplified(step);
        const Choice choice = choose_kernel(step, libraries_, *options_.context);
        if (choice.kernel == nullptr) continue;
        const int64_t own =
            cost_of(step, choice.library) + static_cast<int64_t>(choice.offer.packed_bytes);
        if (cost + own > most_cost || choice.offer.scratch_bytes > most_bytes) continue;
        cost += own;
        run_alone(step, choice);
      }
    }
  }

 private:
  bool is_cheap(Device device) {
    const Turn turn(*options_.context);
    int64_t cost = 0;
    for (const fb::Program* program : *description_of(model_).programs()) {
      for (int index = 0; program->device() == device && index < size_of(program->steps());
           ++index) {
        const Step step = simplified(
            decode_step(*program, *program->steps()->Get(index), constant_regions(model_)));
        cost += cost_of(step, choose_kernel(step, libraries_, *options_.context).library);
        if (cost > most_cost) return false;
      }
    }
    return true;
  }

  /// With numbers that are tame, which lets indices pass their checks, or else wild.
  void fill(std::span<std::byte> bytes, DataType type) {
    const bool is_wild = dice_.one_in(3);
    const size_t size = element_bytes(type),
                 period = std::min(bytes.size() / size, size_t{37}) * size;
    for (size_t at = 0; at < period; at += size) {
      const float real = is_wild ? dice_.real() : static_cast<float>(dice_.below(200) - 80) / 100;
      const int64_t integer =
          is_wild ? int64_t{dice_.integer()} << dice_.among({0, 0, 32}) : dice_.below(2);
      std::memcpy(&bytes[at], type == DataType::f32 ? static_cast<const void*>(&real) : &integer,
                  size);
    }
    for (size_t at = period; period > 0 && at < bytes.size(); at *= 2)
      std::memcpy(&bytes[at], bytes.data(), std::min(at, bytes.size() - at));
  }

  void fill_inputs(pipit_instance* instance) {
    for (size_t index = 0; index < pipit_input_count(instance); ++index) {
      pipit_tensor input{};
      require(pipit_input(instance, index, &input, &error_) == PIPIT_OK);
      fill({static_cast<std::byte*>(input.data), input.bytes}, static_cast<DataType>(input.type));
    }
  }

  void set_frame(pipit_instance* instance, pipit_frame_map& map) {
    pipit_frame frame{dice_.among({PIPIT_GREY, PIPIT_RGB, PIPIT_NV12}), 1 + dice_.below(90),
                      1 + dice_.below(60)};
    const size_t pixels = size_t{1} * frame.width * frame.height;
    const Block first(pixels * (frame.format == PIPIT_RGB ? 3 : 1)),
        chroma(size_t{2} * ((frame.width + 1) / 2) * ((frame.height + 1) / 2));
    for (int plane = 0; const Block* block : {&first, &chroma}) {
      fill(block->bytes(), DataType::u8);
      frame.planes[plane++] = reinterpret_cast<const uint8_t*>(block->data());
    }
    const pipit_frame_options options{.slot = dice_.one_in(4) ? 1 : 0};
    pipit_set_frame(instance, &frame, &options, &map, &error_);
  }

  void decode(const pipit_instance* instance, const pipit_frame_map& map) {
    const size_t room = 1 + dice_.below(20);
    size_t count = 0;
    std::vector<pipit_class> classes(room);
    pipit_decode_classes(instance, &map, classes.data(), room, &count, &error_);
    std::vector<pipit_detection> boxes(room);
    pipit_decode_boxes(instance, &map, nullptr, boxes.data(), room, &count, &error_);
    std::vector<char> text(room);
    pipit_decode_text(instance, &map, text.data(), room, &error_);
    pipit_mask mask{};
    if (pipit_decode_mask(instance, &map, nullptr, 0, &mask, &error_) != PIPIT_OK) return;
    std::vector<uint8_t> pixels(size_t{1} * mask.width * mask.height);
    pipit_decode_mask(instance, &map, pixels.data(), pixels.size(), &mask, &error_);
  }

  void run_and_read(pipit_instance* instance) {
    fill_inputs(instance);
    pipit_frame_map map{};
    if (!dice_.one_in(4)) set_frame(instance, map);
    pipit_run(instance, &error_);
    for (size_t index = 0; index < pipit_output_count(instance); ++index) {
      pipit_tensor output{};
      require(pipit_output(instance, index, &output, &error_) == PIPIT_OK);
      // The decoders must stand any numbers, whatever this model gives.
      if (dice_.one_in(2))
        fill({static_cast<std::byte*>(output.data), output.bytes},
             static_cast<DataType>(output.type));
    }
    decode(instance, map);
  }

  void infer(pipit_instance* instance) {
    run_and_read(instance);
    require(pipit_reset_state(instance, &error_) == PIPIT_OK);
    const fb::Program& last = **description_of(model_).programs()->rbegin();
    if (description_of(model_).programs()->size() == 1) return;
    std::vector<pipit_shape> shapes;
    for (const fb::Port* port : *last.inputs()) {
      const Tensor tensor = decode_tensor(last, port->tensor());
      std::ranges::copy(tensor.shape, shapes.emplace_back(pipit_shape{tensor.rank}).dims);
    }
    if (pipit_select_shapes(instance, shapes.data(), shapes.size(), &error_) == PIPIT_OK)
      run_and_read(instance);
  }

  void train(pipit_instance* instance) {
    fill_inputs(instance);
    pipit_frame_map map{};
    set_frame(instance, map);
    pipit_tensor batch{};
    require(pipit_input(instance, 1, &batch, &error_) == PIPIT_OK);
    const std::vector<int32_t> classes(batch.bytes / sizeof(int32_t));
    pipit_training_step(instance, classes.data(), classes.size(), 0.1F, nullptr, &error_);
    const Block saved(model_.size);
    size_t size = 0;
    pipit_model trained{};
    if (pipit_training_save(instance, &model_, saved.data(), model_.size, &size, &error_) ==
        PIPIT_OK)
      pipit_model_load(&trained, saved.data(), size, &error_);
  }

  /// False if it would take too much memory.
  bool give_block(Tensor& tensor, std::vector<Block>& blocks) {
    size_t below = 0;
    for (int axis = 0; axis < tensor.rank && tensor.elements() > 0; ++axis) {
      if (tensor.strides[axis] < 0)
        below -=
            (tensor.shape[axis] - 1) * ptrdiff_t{tensor.strides[axis]} * element_bytes(tensor.type);
    }
    const size_t bytes = below + reach_of(tensor) - tensor.offset;
    if (bytes > most_bytes) return false;
    const Block& block = blocks.emplace_back(bytes, element_bytes(tensor.type), place_);
    if (tensor.storage == Storage::constant) {
      std::copy_n(tensor.data - below, bytes, block.data());
    } else {
      fill(block.bytes(), tensor.type);
    }
    tensor.data = block.data() + below;
    return true;
  }

  void run_alone(Step step, const Choice& choice) {
    std::vector<Block> blocks;
    bool fits = true;
    for_each_tensor(step, [&](Tensor& tensor) { fits = fits && give_block(tensor, blocks); });
    if (!fits) return;
    const Block state(choice.offer.state_bytes),
        packed(choice.offer.packed_bytes, memory_alignment, place_),
        scratch(choice.offer.scratch_bytes, memory_alignment, place_);
    const Kernel& kernel = *choice.kernel;
    if (kernel.prepare(step, {state.data(), packed.data()}, *options_.context, &error_) != PIPIT_OK)
      return;
    kernel.run(state.data(), scratch.data(), *options_.context, &error_);
    if (kernel.release != nullptr) kernel.release(state.data());
  }

  const pipit_model& model_;
  Dice dice_;
  Block::Place place_ = Block::Place::heap;
  PretendedCpu cpu_;
  cli::Libraries libraries_;
  pipit_instance_options options_{};
  pipit_error error_{};
};

}  // namespace

bool exercise(std::span<const std::byte> file, uint32_t variant) {
  const Block copy(file.size(), PIPIT_MODEL_ALIGNMENT);
  std::copy(file.begin(), file.end(), copy.data());
  pipit_model model{};
  pipit_error error{};
  if (pipit_model_load(&model, copy.data(), file.size(), &error) != PIPIT_OK) return false;
  Exercise own(model, variant);
  own.run_steps_alone();
  own.run_instance(false);
  own.run_instance(true);
  return true;
}

}  // namespace pipit::test
