#include <cmath>

#include "apps/compiler/onnx/ops/resampling.h"
#include "apps/compiler/onnx/ops/table.h"

namespace pipit::compiler {
namespace {

bool is_given(OnnxNode& node, int index) {
  return node.has_input(index) && node.input(index).elements() > 0;
}

ResizeMethod method_of(OnnxNode& node, bool is_legacy) {
  using enum Interpolation;
  using enum CoordinateMode;
  ResizeMethod method{node.choice<Interpolation>(
      "mode", {{"nearest", nearest}, {"linear", linear}, {"bilinear", linear}, {"cubic", cubic}})};
  if (is_legacy) return method;
  method.coordinates = node.choice<CoordinateMode>("coordinate_transformation_mode",
                                                   {{"half_pixel", half_pixel},
                                                    {"half_pixel_symmetric", half_pixel_symmetric},
                                                    {"pytorch_half_pixel", pytorch_half_pixel},
                                                    {"align_corners", align_corners},
                                                    {"asymmetric", asymmetric},
                                                    {"tf_half_pixel_for_nn", tf_half_pixel},
                                                    {"tf_crop_and_resize", crop}});
  method.rounding =
      node.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::half_down},
                                             {"round_prefer_ceil", Rounding::half_up},
                                             {"floor", Rounding::floor},
                                             {"ceil", Rounding::ceil}});
  method.cubic_a = node.real("cubic_coeff_a", -0.75F);
  method.excludes_outside = node.flag("exclude_outside");
  method.antialias = node.flag("antialias");
  method.fill = node.real("extrapolation_value", 0);
  return method;
}

int64_t checked_extent(double extent) {
  require(extent >= 1 && extent <= max_elements, "an axis cannot be resized to {}", extent);
  FoldingBudget::spend_on_table(static_cast<int64_t>(extent));
  return static_cast<int64_t>(extent);
}

void apply_scales(OnnxNode& node, const std::vector<float>& scales, const ResizeMethod& method,
                  std::vector<ResizedAxis>& axes) {
  require(scales.size() == axes.size(), "there is one scale for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    // In float, as ONNX's shape inference has it.
    const float length = static_cast<float>(axes[i].from) * scales[i];
    axes[i].scale = scales[i];
    axes[i].to = checked_extent(std::floor(length));
    // ONNX's tests align the corner of the fractional length; PyTorch aligns the last pixel.
    const bool aligns_corners = method.coordinates == CoordinateMode::align_corners ||
                                method.coordinates == CoordinateMode::crop;
    if (aligns_corners && length != std::floor(length) && node.producer_name() != "pytorch") {
      throw Refusal("aligning corners is ambiguous when a scale gives a fractional size",
                    "export the model with output sizes in place of scales");
    }
  }
}

void apply_sizes(OnnxNode& node, const std::vector<double>& sizes, std::vector<ResizedAxis>& axes) {
  require(sizes.size() == axes.size() && !axes.empty(), "there is one size for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].to = checked_extent(sizes[i]);
    axes[i].scale = sizes[i] / static_cast<double>(axes[i].from);
  }
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  const auto shared = node.choice<double>(
      "keep_aspect_ratio_policy",
      {{"stretch", 0}, {"not_larger", least.scale}, {"not_smaller", most.scale}});
  if (shared == 0) return;
  for (ResizedAxis& axis : axes) {
    axis.scale = shared;
    axis.to = checked_extent(std::round(shared * static_cast<double>(axis.from)));
  }
}

Value import_resize(OnnxNode& node) {
  const Value x = node.input(0);
  require(x.elements() > 0, "an empty tensor cannot be resized");
  const bool is_legacy = node.op_type() == "Upsample" || node.opset() < 11;
  const ResizeMethod method = method_of(node, is_legacy);
  std::vector<ResizedAxis> axes;
  for (const int axis :
       node.has("axes") ? resolve_axes(node.integers("axes"), x.rank()) : axis_range(0, x.rank())) {
    axes.push_back({axis, x.extent(axis)});
  }
  if (is_legacy) {
    apply_scales(node, node.opset() < 9 ? node.reals("scales") : node.constant(1).values<float>(),
                 method, axes);
    return resize(x, axes, method);
  }
  require(is_given(node, 2) != is_given(node, 3), "it takes either scales or sizes");
  if (is_given(node, 2)) {
    node.ignore({"keep_aspect_ratio_policy"});
    apply_scales(node, node.constant(2).values<float>(), method, axes);
  } else {
    apply_sizes(node, node.constant(3).values<double>(), axes);
  }
  node.ignore_input(1);
  if (method.coordinates == CoordinateMode::crop) {
    const std::vector<double> region = node.constant(1).values<double>();
    require(region.size() == 2 * axes.size() &&
                std::ranges::all_of(region, [](double v) { return std::isfinite(v); }),
            "the region has a start and an end for each axis");
    for (size_t i = 0; i < axes.size(); ++i)
      std::tie(axes[i].start, axes[i].end) = std::pair(region[i], region[axes.size() + i]);
  } else {
    // Some modes would shift the batch and channels too, which no exporter means.
    std::erase_if(axes, [](const ResizedAxis& axis) { return axis.scale == 1; });
  }
  return resize(x, axes, method);
}

Value import_grid_sample(OnnxNode& node) {
  using enum Interpolation;
  const Value x = node.input(0), grid = node.input(1);
  require(x.rank() > 2 && grid.rank() == x.rank(), "grid {} does not fit input {}", grid.shape(),
          x.shape());
  Shape shape{x.extent(0), x.extent(1)};
  shape.insert(shape.end(), grid.shape().begin() + 1, grid.shape().end() - 1);
  return real_layer(
      Op::grid_sample, {x, grid}, shape,
      {.interpolation = node.choice<Interpolation>("mode", {{"linear", linear},
                                                            {"bilinear", linear},
                                                            {"nearest", nearest},
                                                            {"cubic", cubic},
                                                            {"bicubic", cubic}}),
       .border = node.choice<Border>(
           "padding_mode",
           {{"zeros", Border::zeros}, {"border", Border::clamp}, {"reflection", Border::reflect}}),
       .align_corners = node.flag("align_corners")});
}

}  // namespace

void add_resize_ops(OpTable& table) {
  table.add("Resize", import_resize);
  table.add("Upsample", import_resize);
  table.add("GridSample", import_grid_sample);
}

}  // namespace pipit::compiler
