// A program in the making: steps over strided views of buffers.
#pragma once

#include "apps/compiler/graph/graph.h"

namespace pipit::compiler {

enum class Role { temporary, input, output, state, constant };

struct Buffer {
  Role role = Role::temporary;
  DataType type = DataType::f32;
  int64_t elements = 0;
  /// Dense, for the role of constant.
  Constant contents;
  /// That its f32 values lie on, if any. It holds until buffers merge.
  Grid grid;
  /// Every tensor that views it. None once it has moved into another buffer.
  std::vector<int> tensors;
  /// In bytes, from the start of its region.
  uint64_t offset = 0;

  uint64_t bytes() const { return elements * element_bytes(type); }
};

struct PlacedTensor {
  int buffer = 0;
  Layout layout;
  /// If it is quantized.
  Grid grid;
};

struct ScheduledStep : Computation<int> {
  /// The ONNX tensor that the step completes, if one survives fusion.
  std::string result_name;
  int result = -1;
  /// That input 0 lies on, if any.
  Grid input_grid;

  std::vector<int> tensors() const;
};

struct ScheduledPort {
  std::string name;
  int tensor = 0;
  std::optional<Quantization> quantization;
};

/// A run of steps, such as those during which a buffer holds something.
struct Lifetime {
  int first = 0;
  int last = -1;
};

struct Schedule {
  Device device = Device::cpu;
  std::vector<Buffer> buffers;
  std::vector<PlacedTensor> tensors;
  std::vector<ScheduledStep> steps;
  std::vector<Lifetime> groups;
  std::vector<ScheduledPort> inputs, outputs, states, fixed_inputs;
  /// For training: what each of the first `states` starts from.
  std::vector<Constant> parameters;
  uint64_t arena_bytes = 0;
  uint64_t live_bytes = 0;
  uint64_t state_bytes = 0;
  uint64_t port_bytes = 0;

  int add_tensor(int buffer, Layout layout);
  /// A new buffer, and the tensor that covers it.
  int add_buffer(Role role, DataType type, const Layout& dense_layout, Grid grid = {});
  int add_constant(const Constant& dense);

  const Buffer& buffer_of(int tensor) const { return buffers[tensors[tensor].buffer]; }
  Storage storage_of(const Buffer& buffer) const;
  bool covers_its_buffer(int tensor) const;
  /// Hands the tensors of buffer `from` to buffer `to`, with their layouts as they are.
  void merge_buffers(int from, int to);

  /// For each buffer, whether it passes from one step of a group to the next.
  std::vector<bool> private_buffers() const;
  /// For each buffer. Inputs live throughout, outputs to the end, and what enters or leaves a group
  /// during all of it.
  std::vector<Lifetime> lifetimes() const;
};

/// An image as [pixels, channels], if its pixels are evenly spaced.
std::optional<Layout> as_pixels(const Layout& image);
/// Whether channels are adjacent and pixels evenly spaced, as windowed kernels want them.
bool is_pixel_major(const Layout& image);

constexpr bool is_windowed(Op op) {
  return op == Op::convolution || op == Op::transposed_convolution || op == Op::pool ||
         op == Op::weights_gradient || op == Op::pool_gradient;
}

/// Gives every value strides, with a copy wherever a view or an op needs another order.
Schedule assign_layouts(const Graph& graph);
/// Lets steps write straight to where their result would be copied: a concat's slot, an output.
void elide_copies(Schedule& schedule);
/// Stores as bytes what lies on a grid, and as i8 the weights that do. It comes before buffers
/// merge.
void use_int8(Schedule& schedule);
/// Gives an Int8Form to the quantized convolutions that gain from one on a GPU.
void add_int8_forms(Schedule& schedule);
/// Stores in f16 what convolutions and matrix products read, so that they use tensor cores: all of
/// them, or those of a quantized input.
void use_half_precision(Schedule& schedule, bool is_for_all);
/// Marks the runs of steps that gain from running band by band.
void form_groups(Schedule& schedule);
/// Lets a step overwrite an operand that nothing reads afterwards.
void work_in_place(Schedule& schedule);
/// Gives buffers their offsets. Two share memory only if their lifetimes do not meet.
void plan_arena(Schedule& schedule);

}  // namespace pipit::compiler
