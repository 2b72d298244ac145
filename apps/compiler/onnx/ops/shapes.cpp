// Ops that rearrange, cut, join and repeat tensors.
#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

Shape required(std::optional<Shape> numbers, std::string_view name) {
  if (!numbers) refuse("{} are missing", name);
  return *std::move(numbers);
}

Value import_reshape(OnnxNode& node) {
  const Value x = node.input(0);
  Shape shape = required(node.moved_integers(1, "shape", 5), "the extents");
  const bool zero_copies = !node.flag("allowzero");
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && zero_copies) shape[axis] = x.extent(axis);
  }
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    *free = x.elements() / std::max<int64_t>(element_count(shape), 1);
  }
  return reshape(x, shape);
}

Value import_flatten(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t given = node.integer("axis", 1);
  const int axis = given == x.rank() ? x.rank() : resolve_axis(given, x.rank());
  return reshape(x, {extent_of(x.shape(), 0, axis), extent_of(x.shape(), axis, x.rank())});
}

Value import_squeeze(OnnxNode& node) {
  Value x = node.input(0);
  const Shape given = node.moved_integers(1, "axes", 13).value_or(Shape{});
  const uint32_t axes = axis_set(resolve_axes(given, x.rank()));
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (given.empty() ? x.extent(axis) == 1 : ((axes >> axis) & 1U) != 0) x = squeeze(x, axis);
  }
  return x;
}

Value import_unsqueeze(OnnxNode& node) {
  Value x = node.input(0);
  const Shape given = required(node.moved_integers(1, "axes", 13), "the axes");
  Axes axes = resolve_axes(given, x.rank() + static_cast<int>(given.size()));
  std::ranges::sort(axes);
  for (const int axis : axes) x = unsqueeze(x, axis);
  return x;
}

Value import_transpose(OnnxNode& node) {
  const Value x = node.input(0);
  Axes reversed = axis_range(0, x.rank());
  std::ranges::reverse(reversed);
  return transpose(x, node.has("perm") ? resolve_axes(node.integers("perm"), x.rank()) : reversed);
}

Value slice_like_python(const Value& x, int axis, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "a step is 0");
  const int64_t extent = x.extent(axis), last = step > 0 ? extent : extent - 1;
  if (extent == 0) return x;
  step = std::clamp(step, -extent, extent);
  start = std::clamp<int64_t>(start < 0 ? start + extent : start, 0, last);
  end = std::clamp<int64_t>(end < 0 ? end + extent : end, step > 0 ? 0 : -1, last);
  const int64_t count = (end - start + step + (step > 0 ? -1 : 1)) / step;
  return slice(x, axis, start, std::max<int64_t>(count, 0), step);
}

Value import_slice(OnnxNode& node) {
  Value x = node.input(0);
  const Shape starts = required(node.moved_integers(1, "starts", 10), "the starts");
  const Shape ends = required(node.moved_integers(2, "ends", 10), "the ends");
  const auto given_axes = node.moved_integers(3, "axes", 10);
  const Shape steps = node.moved_integers(4, "steps", 10).value_or(Shape(starts.size(), 1));
  const Axes axes = given_axes ? resolve_axes(*given_axes, x.rank())
                               : axis_range(0, static_cast<int>(starts.size()));
  require(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "starts, ends, axes and steps differ in length");
  for (size_t i = 0; i < axes.size(); ++i)
    x = slice_like_python(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Values import_split(OnnxNode& node) {
  const Value x = node.input(0);
  const int axis = node.axis(x.rank(), 0), count = node.output_count();
  const int64_t extent = x.extent(axis);
  require(node.integer("num_outputs", count) == count, "num_outputs is not the number of outputs");
  Shape sizes = node.moved_integers(1, "split", 13).value_or(Shape{});
  if (sizes.empty()) {
    const int64_t size = (extent + count - 1) / count;
    for (int part = 0; part < count; ++part)
      sizes.push_back(std::clamp<int64_t>(extent - part * size, 0, size));
  }
  require(std::ssize(sizes) == count, "there is one size for each output");
  return split(x, axis, sizes);
}

Value import_concat(OnnxNode& node) {
  const Values parts = node.inputs();
  return concat(parts, node.axis(std::ranges::max(parts, {}, &Value::rank).rank()));
}

Value import_tile(OnnxNode& node) {
  Value x = node.input(0);
  const Shape repeats = node.constant(1).values<int64_t>();
  require(std::ssize(repeats) == x.rank(), "there is one repeat for each axis");
  element_count(repeats);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    const Shape shape = with_extent(x.shape(), axis, x.extent(axis) * repeats[axis]);
    const Value spread = unsqueeze(x, axis);
    x = reshape(broadcast(spread, with_extent(spread.shape(), axis, repeats[axis])), shape);
  }
  return x;
}

enum class PadMode { constant, edge, reflect, wrap };

int64_t padded_position(PadMode mode, int64_t position, int64_t extent) {
  if (mode == PadMode::edge || extent == 1) return std::clamp<int64_t>(position, 0, extent - 1);
  const int64_t period = mode == PadMode::wrap ? extent : 2 * extent - 2;
  const int64_t phase = (position % period + period) % period;
  return phase < extent ? phase : period - phase;
}

Value pad_from_inside(Value x, int axis, int64_t before, int64_t after, PadMode mode) {
  x = pad(x, axis, std::min<int64_t>(before, 0), std::min<int64_t>(after, 0),
          scalar_of(0, x.type()));
  if (before <= 0 && after <= 0) return x;
  const int64_t extent = x.extent(axis);
  require(extent > 0, "an empty axis has nothing to pad with");
  const auto margin = [&](int64_t first, int64_t count) {
    FoldingBudget::spend_on_table(std::max<int64_t>(count, 0));
    Shape positions;
    for (int64_t i = 0; i < count; ++i)
      positions.push_back(padded_position(mode, first + i, extent));
    return take(x, axis, positions);
  };
  return concat({margin(-before, before), x, margin(extent, after)}, axis);
}

Value import_pad(OnnxNode& node) {
  using enum PadMode;
  Value x = node.input(0);
  const auto mode = node.choice<PadMode>(
      "mode", {{"constant", constant}, {"edge", edge}, {"reflect", reflect}, {"wrap", wrap}});
  const Shape pads = required(node.moved_integers(1, "pads", 11), "the pads");
  Value fill = node.optional_input(2);
  if (!fill || fill.elements() == 0)
    fill = scalar_of(node.opset() < 11 ? node.real("value", 0) : 0, x.type());
  const Axes axes = node.has_input(3) ? resolve_axes(node.constant(3).values<int64_t>(), x.rank())
                                      : axis_range(0, x.rank());
  require(pads.size() == 2 * axes.size(), "there are two pads for each axis");
  require(
      std::ranges::all_of(pads, [](int64_t n) { return n >= -max_elements && n <= max_elements; }),
      "pads {} are too large", pads);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t before = pads[i], after = pads[axes.size() + i];
    x = mode == constant ? pad(x, axes[i], before, after, fill)
                         : pad_from_inside(x, axes[i], before, after, mode);
  }
  return x;
}

Value import_blocks(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t block = node.integer("blocksize");
  require(x.rank() == 4 && block > 0 && block < 32768,
          "it takes an image, and a block size above 0");
  const bool depth_first = node.choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
  // From the split channels and the small image, to [N, C, H, block, W, block].
  const Axes to_space = depth_first ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3};
  const int64_t n = x.extent(0), c = x.extent(1), h = x.extent(2), w = x.extent(3),
                area = block * block;
  if (node.op_type() == "SpaceToDepth") {
    const Value blocks = reshape(x, {n, c, h / block, block, w / block, block});
    return reshape(transpose(blocks, inverse(to_space)), {n, c * area, h / block, w / block});
  }
  const Value blocks =
      reshape(x, permuted(Shape{n, c / area, h, block, w, block}, inverse(to_space)));
  return reshape(transpose(blocks, to_space), {n, c / area, h * block, w * block});
}

}  // namespace

void add_shape_ops(OpTable& table) {
  table.add("Reshape", import_reshape);
  table.add("Flatten", import_flatten);
  table.add("Squeeze", import_squeeze);
  table.add("Unsqueeze", import_unsqueeze);
  table.add("Transpose", import_transpose);
  table.add("Slice", import_slice);
  table.add("Split", import_split);
  table.add("Concat", import_concat);
  table.add("Tile", import_tile);
  table.add("Pad", import_pad);
  table.add("DepthToSpace", import_blocks);
  table.add("SpaceToDepth", import_blocks);
  table.add("Expand", [](OnnxNode& node) {
    const Value x = node.input(0);
    return broadcast(x, broadcast_shapes(x.shape(), node.constant(1).values<int64_t>()));
  });
}

}  // namespace pipit::compiler
