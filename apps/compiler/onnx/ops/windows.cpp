// Convolutions and pools. Every way that ONNX has to pad or round ends here as explicit padding.
#include "apps/compiler/graph/emit.h"
#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

enum class AutoPad { none, valid, upper, lower };

int32_t narrowed(int64_t number) {
  require(number >= -max_elements && number <= max_elements, "{} is too large for a window",
          number);
  return static_cast<int32_t>(number);
}

struct Window {
  AutoPad auto_pad;
  InlineList<WindowAxis, max_spatial_rank> axes;

  /// `sizes` is the fallback for kernel_shape.
  Window(OnnxNode& node, const Value& x, const std::optional<Shape>& sizes)
      : auto_pad(node.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::none},
                                                   {"", AutoPad::none},
                                                   {"VALID", AutoPad::valid},
                                                   {"SAME_UPPER", AutoPad::upper},
                                                   {"SAME_LOWER", AutoPad::lower}})) {
    require(x.rank() > 2 && x.rank() <= 2 + max_spatial_rank,
            "1 to {} spatial axes are supported, and the input is {}", max_spatial_rank, x.shape());
    const size_t rank = x.rank() - 2;
    const Shape size = node.integers("kernel_shape", sizes),
                stride = node.integers("strides", Shape(rank, 1));
    const Shape dilation = node.integers("dilations", Shape(rank, 1)),
                pads = node.integers("pads", Shape(2 * rank, 0));
    require(size.size() == rank && stride.size() == rank && dilation.size() == rank &&
                pads.size() == 2 * rank,
            "the window's attributes do not fit input {}", x.shape());
    for (size_t i = 0; i < rank; ++i) {
      require(std::min({size[i], stride[i], dilation[i]}) > 0,
              "sizes, strides and dilations are above 0");
      const bool has_pads = auto_pad == AutoPad::none;
      axes.push_back({narrowed(size[i]), narrowed(stride[i]), narrowed(dilation[i]),
                      has_pads ? narrowed(pads[i]) : 0, has_pads ? narrowed(pads[rank + i]) : 0});
    }
  }

  bool is_same() const { return auto_pad == AutoPad::upper || auto_pad == AutoPad::lower; }

  /// The odd one goes to the end for SAME_UPPER, and otherwise to the start.
  void share_padding(WindowAxis& axis, int64_t total) const {
    const int32_t smaller = narrowed(total >> 1), larger = narrowed(total - smaller);
    axis.pad_begin = auto_pad == AutoPad::upper ? smaller : larger;
    axis.pad_end = auto_pad == AutoPad::upper ? larger : smaller;
  }

  /// Settles the padding for input `x`, and returns the output's shape.
  Shape slide_over(const Value& x, int64_t channels, bool rounds_up) {
    Shape shape{x.extent(0), channels};
    for (WindowAxis& axis : axes) {
      const int64_t extent = x.extent(static_cast<int>(shape.size()));
      if (is_same()) {
        const int64_t last_start = (extent - 1) / axis.stride * axis.stride;
        share_padding(axis, std::max<int64_t>(last_start + axis.span() - extent, 0));
      }
      int64_t count = axis.positions(extent);
      const int64_t next_start = count * axis.stride - axis.pad_begin;
      // Rounding up adds a window if pixels or padding are left over, unless it starts in the
      // padding.
      const bool has_rest = next_start - axis.stride + axis.span() < extent + axis.pad_end;
      if (rounds_up && !is_same() && has_rest && next_start < extent) ++count;
      require(count > 0, "the window is larger than input {}", x.shape());
      shape.push_back(count);
    }
    return shape;
  }
};

int32_t groups_of(OnnxNode& node, const Value& x, const Value& weights) {
  const int32_t groups = narrowed(node.integer("group", 1));
  require(
      groups > 0 && weights.rank() == x.rank() && x.rank() > 2 && weights.extent(0) % groups == 0,
      "weights {} in {} groups do not fit input {}", weights.shape(), groups, x.shape());
  return groups;
}

Shape window_sizes(const Value& weights) {
  return {weights.shape().begin() + 2, weights.shape().end()};
}

Value with_bias(OnnxNode& node, const Value& y) {
  return node.has_input(2) ? y + broadcast(along_axis(node.input(2), 1, y.rank()), y.shape()) : y;
}

Value import_convolution(OnnxNode& node) {
  require(node.input(0).type() == DataType::f32, "convolution is not supported on {}",
          fb::EnumNameDataType(node.input(0).type()));
  return with_bias(node, convolution(node, node.input(0), node.input(1)));
}

Value import_fused_convolution(OnnxNode& node) {
  Value y = import_convolution(node);
  if (node.has_input(3)) y = y + node.input(3);
  const std::vector<float> given = node.reals("activation_params");
  const auto parameter = [&](int which, float fallback) {
    return which < std::ssize(given) ? given[which] : fallback;
  };
  return node.has("activation") ? apply(named_activation(node.text("activation"), parameter), y)
                                : y;
}

/// From ONNX's [inputs, outputs of one group, ...] to [outputs, inputs of one group, ...].
Value outputs_first(const Value& weights, int64_t groups) {
  const int64_t inputs = weights.extent(0) / groups, outputs = weights.extent(1);
  const Value grouped =
      reshape(weights, {groups, inputs, outputs, element_count(window_sizes(weights))});
  return reshape(swap_axes(grouped, 1, 2),
                 with_extent(with_extent(weights.shape(), 0, groups * outputs), 1, inputs));
}

Value import_transposed_convolution(OnnxNode& node) {
  const Value x = node.input(0);
  const int32_t groups = groups_of(node, x, node.input(1));
  const Value weights = outputs_first(node.input(1), groups);
  Window window(node, x, window_sizes(weights));
  const int rank = window.axes.size();
  const Shape extra = node.integers("output_padding", Shape(rank, 0)),
              wanted = node.integers("output_shape", Shape{});
  require(std::ssize(extra) == rank && (wanted.empty() || std::ssize(wanted) >= rank),
          "the output's attributes do not fit input {}", x.shape());

  Shape shape{x.extent(0), weights.extent(0)};
  std::vector<std::pair<int64_t, int64_t>> margins;  // that no window reaches
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = window.axes[i];
    const int64_t reached = (x.extent(i + 2) - 1) * axis.stride + axis.span(),
                  full = reached + narrowed(extra[i]);
    if (!wanted.empty()) {
      const int64_t total = full - narrowed(wanted[wanted.size() - rank + i]);
      window.share_padding(axis, std::max<int64_t>(total, 0));
      axis.pad_end += narrowed(std::min<int64_t>(total, 0));
    } else if (window.is_same()) {
      window.share_padding(axis, std::max<int64_t>(full - x.extent(i + 2) * axis.stride, 0));
    }
    const int64_t pad_end = axis.pad_end - extra[i];
    margins.emplace_back(std::max(-axis.pad_begin, 0), std::max<int64_t>(-pad_end, 0));
    axis.pad_begin = std::max(axis.pad_begin, 0);
    axis.pad_end = narrowed(std::max<int64_t>(pad_end, 0));
    shape.push_back(reached - axis.pad_begin - axis.pad_end);
  }
  Value y = real_layer(Op::transposed_convolution, {x, weights}, shape,
                       {.window = window.axes, .groups = groups});
  for (int i = 0; i < rank; ++i)
    y = pad(y, i + 2, margins[i].first, margins[i].second, scalar_of(0, y.type()));
  return with_bias(node, y);
}

/// Pools with the end padding that the last window needs. Where that is more than ONNX's, a mean
/// that counts padding has counted too much, and `restores_divisor` corrects it.
Value pool(OnnxNode& node, const Value& x, Attributes attributes, bool restores_divisor) {
  Window window(node, x, std::nullopt);
  const Shape shape = window.slide_over(x, x.extent(1), node.flag("ceil_mode"));
  Value correction = scalar_of(1, DataType::f32);
  for (int i = 0; i < window.axes.size(); ++i) {
    WindowAxis& axis = window.axes[i];
    const int64_t needed =
        (shape[i + 2] - 1) * axis.stride + axis.span() - axis.pad_begin - x.extent(i + 2);
    if (restores_divisor && needed > axis.pad_end) {
      const int64_t taps = axis.size - (needed - axis.pad_end + axis.dilation - 1) / axis.dilation;
      FoldingBudget::spend_on_table(shape[i + 2]);
      std::vector<float> factors(shape[i + 2], 1);
      factors.back() = static_cast<float>(axis.size) / static_cast<float>(taps);
      correction =
          correction * along_axis(Value(Constant::of(factors, {shape[i + 2]})), i + 2, x.rank());
    }
    axis.pad_end = narrowed(std::max<int64_t>(needed, 0));
  }
  attributes.window = window.axes;
  return real_layer(Op::pool, {x}, shape, attributes) * correction;
}

Value import_max_pool(OnnxNode& node) {
  node.ignore({"storage_order"});  // of the indices, which are not made
  const Value x = node.input(0);
  const Value real = element_bytes(x.type()) == 1 ? cast(x, DataType::f32) : x;
  return cast(pool(node, real, {.reduction = Reduction::maximum}, false), x.type());
}

Value import_average_pool(OnnxNode& node) {
  const bool count_padding = node.flag("count_include_pad");
  return pool(node, node.input(0), {.reduction = Reduction::mean, .count_padding = count_padding},
              count_padding);
}

Value import_lp_pool(OnnxNode& node) {
  const auto p = static_cast<double>(node.integer("p", 2));
  const Value powers = apply(Function::power, apply(Function::abs, node.input(0)), p);
  if (node.op_type() == "GlobalLpPool") {
    return apply(Function::power, reduce(powers, axis_range(2, powers.rank()), Reduction::sum),
                 1 / p);
  }
  const Value mean =
      pool(node, powers, {.reduction = Reduction::mean, .count_padding = true}, false);
  return apply(Function::power,
               mean * static_cast<double>(element_count(node.integers("kernel_shape"))), 1 / p);
}

}  // namespace

Value convolution(OnnxNode& node, const Value& x, const Value& weights) {
  const int32_t groups = groups_of(node, x, weights);
  Window window(node, x, window_sizes(weights));
  const Shape shape = window.slide_over(x, weights.extent(0), false);
  return emit(Op::convolution, {x, weights}, x.type(), shape,
              {.window = window.axes, .groups = groups});
}

void add_window_ops(OpTable& table) {
  table.add("Conv", import_convolution);
  table.add("com.microsoft.FusedConv", import_fused_convolution);
  table.add("ConvTranspose", import_transposed_convolution);
  table.add("MaxPool", import_max_pool);
  table.add("AveragePool", import_average_pool);
  table.add("LpPool", import_lp_pool);
  table.add("GlobalLpPool", import_lp_pool);
}

}  // namespace pipit::compiler
