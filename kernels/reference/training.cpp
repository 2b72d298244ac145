// The gradients that no other op gives. Both read a layer's input and the gradient of its output.
#include "pipit/training.h"

#include "kernels/reference/kernel_of.h"

namespace pipit::reference {
namespace {

using scalar::load_at;
using scalar::store_at;

/// Calls `visit` with `index` at each place along the spatial axes of `shape`.
template <class Visit>
void for_each_place(const Dims& shape, Dims index, const Visit& visit) {
  for (index[2] = 0; index[2] < shape[2]; ++index[2]) {
    for (index[3] = 0; index[3] < std::max<int32_t>(shape[3], 1); ++index[3]) {
      for (index[4] = 0; index[4] < std::max<int32_t>(shape[4], 1); ++index[4]) visit(index);
    }
  }
}

/// Moves `pixel` to one tap of the window at `position`. False if that is padding.
bool find_tap(const Step& step, const Dims& position, const Dims& tap, Dims& pixel) {
  for (int axis = 2; const WindowAxis& window : step.window) {
    pixel[axis] = position[axis] * window.stride - window.pad_begin + tap[axis] * window.dilation;
    if (pixel[axis] < 0 || pixel[axis] >= step.inputs[0].shape[axis]) return false;
    ++axis;
  }
  return true;
}

struct WeightsGradient : scalar::PerElement {
  template <class Memory>
  static bool run(const Step& step, const host::Item& item) {
    const Tensor &input = step.inputs[0], &gradient = step.inputs[1], &weights = step.output();
    const int32_t output = item.index[0], group = output / (weights.shape[0] / step.groups);
    double sum = 0;
    for (int32_t image = 0; image < input.shape[0] && gradient.elements() > 0; ++image) {
      Dims pixel{image, group * weights.shape[1] + item.index[1]};
      for_each_place(gradient.shape, {image, output}, [&](const Dims& position) {
        if (find_tap(step, position, item.index, pixel))
          sum += double{load_at<Memory>(input, pixel)} * load_at<Memory>(gradient, position);
      });
    }
    store_at<Memory>(weights, item.index, static_cast<float>(sum));
    return true;
  }
};

/// An item is one channel of one image. Of equal maxima, the first takes the gradient.
struct PoolGradient : scalar::PerElement {
  static constexpr Dims domain(const Step& step) {
    return {step.output().shape[0], step.output().shape[1], 1, 1, 1};
  }

  template <class Memory>
  static bool run(const Step& step, const host::Item& item) {
    const Tensor &input = step.inputs[0], &gradient = step.inputs[1], &result = step.output();
    for_each_place(result.shape, item.index,
                   [&](const Dims& pixel) { store_at<Memory>(result, pixel, 0); });
    if (gradient.elements() == 0) return true;
    Dims window{};
    float size = 1;
    for (int axis = 2; const WindowAxis& own : step.window)
      size *= static_cast<float>(window[axis++] = own.size);

    for_each_place(gradient.shape, item.index, [&](const Dims& position) {
      const auto for_each_pixel = [&](const auto& visit) {
        Dims pixel = item.index;
        for_each_place(window, {}, [&](const Dims& tap) {
          if (find_tap(step, position, tap, pixel)) visit(pixel);
        });
      };
      const auto add_share = [&](const Dims& pixel, float parts) {
        store_at<Memory>(
            result, pixel,
            load_at<Memory>(result, pixel) + load_at<Memory>(gradient, position) / parts);
      };
      float inside = 0;
      Dims best{};
      for_each_pixel([&](const Dims& pixel) {
        if (inside++ == 0 || load_at<Memory>(input, pixel) > load_at<Memory>(input, best))
          best = pixel;
      });
      if (step.reduction == Reduction::mean) {
        for_each_pixel(
            [&](const Dims& pixel) { add_share(pixel, step.count_padding ? size : inside); });
      } else if (inside > 0) {
        add_share(best, 1);
      }
    });
    return true;
  }
};

constexpr Kernel weights_gradient = kernel_of<WeightsGradient, float, computes<DataType::f32>>(
                     Op::weights_gradient),
                 pool_gradient =
                     kernel_of<PoolGradient, float, computes<DataType::f32>>(Op::pool_gradient);
constexpr std::array table{&weights_gradient, &pool_gradient};

}  // namespace
}  // namespace pipit::reference

constinit const pipit_kernel_library pipit_reference_training_kernels{
    "reference", pipit::reference::table.data(), pipit::reference::table.size()};
