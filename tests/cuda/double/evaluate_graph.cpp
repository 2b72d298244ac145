// Shares no code with Pipit's kernels, so that a wrong description cannot agree with them.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/cuda/double/description.h"
#include "tests/cuda/double/recorder.h"

namespace pipit::stand_in {
namespace {

using Index = std::vector<int64_t>;

void for_each_index(const Index& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (int64_t left = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
       left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0; index[axis] = 0) {
      if (++index[axis] < shape[axis]) break;
    }
  }
}

/// Dense, and broadcast along its axes of 1.
struct Array {
  Index shape;
  std::vector<double> items;

  explicit Array(const Description& tensor) : shape(tensor.list(CUDNN_ATTR_TENSOR_DIMENSIONS)) {
    for_each_index(shape, [&](const Index&) { items.push_back(0); });
  }

  double& operator[](const Index& index) {
    int64_t position = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      position = position * shape[axis] + (shape[axis] > 1 ? index[axis] : 0);
    return items.at(position);
  }
};

struct Window {
  Index size, stride, dilation, before, after;

  /// Calls `visit(pixel, tap)` for the taps over `fine` at `position` of `coarse`.
  void for_each_tap(const Index& fine, const Index& coarse, const Index& position,
                    const std::function<void(Index, const Index&)>& visit) const {
    for_each_index(size, [&](const Index& tap) {
      Index pixel = position;
      bool is_inside = true;
      for (size_t i = 0; i < size.size(); ++i) {
        const int64_t fitting =
            (fine[i + 2] + before[i] + after[i] - (size[i] - 1) * dilation[i] - 1) / stride[i] + 1;
        if (fitting != coarse[i + 2]) expect(false, "the output's size follows from the window");
        pixel[i + 2] = position[i + 2] * stride[i] - before[i] + tap[i] * dilation[i];
        is_inside &= pixel[i + 2] >= 0 && pixel[i + 2] < fine[i + 2];
      }
      if (is_inside) visit(pixel, tap);
    });
  }
};

bool is_int8(const Description& tensor) {
  return tensor.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_INT8;
}

double pointwise(const Description& function, double x, double b) {
  switch (function.get<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE)) {
    case CUDNN_POINTWISE_ADD: return x + b;
    case CUDNN_POINTWISE_SUB: return x - b;
    case CUDNN_POINTWISE_MUL: return x * b;
    case CUDNN_POINTWISE_SIGMOID_FWD: return 1 / (1 + std::exp(-x));
    case CUDNN_POINTWISE_SWISH_FWD: return x / (1 + std::exp(-x));
    case CUDNN_POINTWISE_GELU_FWD: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case CUDNN_POINTWISE_RELU_FWD:
      return x < 0 ? x * function.get<float>(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE)
                   : std::min<double>(
                         x, function.get<float>(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, INFINITY));
    default: return NAN;
  }
}

class Evaluator {
 public:
  explicit Evaluator(const std::map<int64_t, void*>& addresses) : addresses_(addresses) {}

  void run(const Description& operation) {
    switch (operation.type) {
      case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
        convolve(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC),
                 operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X),
                 operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W),
                 operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y), true);
        break;
      case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
        convolve(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC),
                 operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX),
                 operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W),
                 operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY), false);
        break;
      case CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR: pool(operation); break;
      default: map(operation);
    }
  }

 private:
  /// Calls `visit(data, is_half, offset, index)` for each element of a tensor in memory.
  template <class Visit>
  void for_each_element(const Description& tensor, Visit visit) const {
    void* const data = addresses_.at(tensor.get<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID));
    expect(
        reinterpret_cast<uintptr_t>(data) % tensor.get<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) ==
            0,
        "a tensor is as aligned as it says");
    const Index strides = tensor.list(CUDNN_ATTR_TENSOR_STRIDES);
    const bool is_half =
        tensor.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_HALF;
    for_each_index(tensor.list(CUDNN_ATTR_TENSOR_DIMENSIONS), [&](const Index& index) {
      visit(data, is_half,
            std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}), index);
    });
  }

  Array read(const Description& tensor) const {
    if (tensor.get<uint8_t>(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0)
      return virtuals_.at(tensor.get<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID));
    Array array(tensor);
    for_each_element(tensor, [&](void* data, bool is_half, int64_t offset, const Index& index) {
      if (is_int8(tensor)) {
        recorder().expect_on_device(static_cast<int8_t*>(data) + offset, 1);
        array[index] = static_cast<int8_t*>(data)[offset];
      } else {
        array[index] = load_real(data, is_half, offset);
      }
    });
    return array;
  }

  void write(const Description& tensor, Array& array) {
    if (tensor.get<uint8_t>(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0) {
      virtuals_.emplace(tensor.get<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID), array);
      return;
    }
    for_each_element(tensor, [&](void* data, bool is_half, int64_t offset, const Index& index) {
      store_real(data, is_half, offset, static_cast<float>(array[index]));
    });
  }

  // The backward direction adds each product to x, where the forward one adds it to y.
  void convolve(const Description& how, const Description& x_tensor, const Description& w_tensor,
                const Description& y_tensor, bool forward) {
    expect(how.get<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) ==
               CUDNN_CROSS_CORRELATION,
           "filters are not flipped");
    expect(how.get<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE) ==
               (is_int8(w_tensor) ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT),
           "sums have 32 bits");
    Array w = read(w_tensor), x = forward ? read(x_tensor) : Array(x_tensor),
          y = forward ? Array(y_tensor) : read(y_tensor);
    const Window window{{w.shape.begin() + 2, w.shape.end()},
                        how.list(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                        how.list(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                        how.list(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
                        how.list(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS)};
    expect(w.shape[0] == y.shape[1] && x.shape[1] % w.shape[1] == 0,
           "the filter fits the channels");
    const int64_t outputs_per_group = y.shape[1] / (x.shape[1] / w.shape[1]);
    for_each_index(y.shape, [&](const Index& position) {
      window.for_each_tap(x.shape, y.shape, position, [&](Index pixel, const Index& tap) {
        Index weight{position[1], 0};
        weight.insert(weight.end(), tap.begin(), tap.end());
        for (; weight[1] < w.shape[1]; ++weight[1]) {
          pixel[1] = position[1] / outputs_per_group * w.shape[1] + weight[1];
          (forward ? y[position] : x[pixel]) += w[weight] * (forward ? x[pixel] : y[position]);
        }
      });
    });
    write(forward ? y_tensor : x_tensor, forward ? y : x);
  }

  void pool(const Description& operation) {
    const Description& how = operation.part(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC);
    const auto mode = how.get<cudnnResampleMode_t>(CUDNN_ATTR_RESAMPLE_MODE);
    const Index size = how.list(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS);
    const Window window{size, how.list(CUDNN_ATTR_RESAMPLE_STRIDES), Index(size.size(), 1),
                        how.list(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS),
                        how.list(CUDNN_ATTR_RESAMPLE_POST_PADDINGS)};
    const double padding =
        how.get<cudnnPaddingMode_t>(CUDNN_ATTR_RESAMPLE_PADDING_MODE) == CUDNN_NEG_INF_PAD
            ? -INFINITY
            : 0;
    Array x = read(operation.part(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC)),
          y(operation.part(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC));
    for_each_index(y.shape, [&](const Index& position) {
      std::vector<double> taps;
      window.for_each_tap(x.shape, y.shape, position,
                          [&](const Index& pixel, const Index&) { taps.push_back(x[pixel]); });
      if (mode != CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING)
        taps.resize(std::reduce(size.begin(), size.end(), int64_t{1}, std::multiplies{}), padding);
      y[position] = mode == CUDNN_RESAMPLE_MAXPOOL
                        ? std::ranges::max(taps)
                        : std::reduce(taps.begin(), taps.end()) / static_cast<double>(taps.size());
    });
    write(operation.part(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC), y);
  }

  void map(const Description& operation) {
    const bool is_binary = operation.parts.contains(CUDNN_ATTR_OPERATION_POINTWISE_BDESC);
    Array x = read(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_XDESC)),
          b = is_binary ? read(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_BDESC)) : x;
    for_each_index(x.shape, [&](const Index& index) {
      x[index] = pointwise(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR), x[index],
                           b[index]);
    });
    write(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_YDESC), x);
  }

  const std::map<int64_t, void*>& addresses_;
  std::map<int64_t, Array> virtuals_;
};

}  // namespace

void evaluate(const Description& graph, const std::map<int64_t, void*>& addresses) {
  Evaluator evaluator(addresses);
  for (const Description& operation : graph.parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS))
    evaluator.run(operation);
}

}  // namespace pipit::stand_in
