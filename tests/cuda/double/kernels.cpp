// What Pipit's kernels should make of their arguments, and so a check on the host's planning.
#include <numeric>

#include "kernels/cuda/arguments.h"
#include "kernels/cuda/plain_kernels.h"
#include "tests/cuda/double/recorder.h"

namespace pipit::stand_in {
namespace {

using namespace cuda;

struct Real {
  using Value = float;
  using Sum = float;
  static float load(const Tensor& tensor, int32_t offset) {
    return load_real(tensor.data, tensor.type == DataType::f16, offset);
  }
  static void store(const Tensor& tensor, int32_t offset, float value) {
    store_real(tensor.data, tensor.type == DataType::f16, offset, value);
  }
};
struct Integer {};
struct Any {};
using Double = scalar::Plain<double>;

template <class Operation, class Memory>
void run_plain(const PlainArguments& arguments) {
  const Step& step = arguments.step;
  const auto run_as = [&](auto memory) {
    for (int32_t item = 0; item < arguments.items; ++item) {
      const Dims index = scalar::unravel(item, arguments.domain, step.output().rank);
      if (!Operation::template run<decltype(memory)>(
              step, scalar::Item<scalar::Alone>{index, {}, arguments.scratch}))
        *arguments.failure = 1;
    }
  };
  for_each_tensor(step, [](const Tensor& tensor) { recorder().expect_on_device(tensor.data, 0); });
  if constexpr (std::is_same_v<Memory, Any>) {
    scalar::visit_type(step.inputs[0].type,
                       [&](auto zero) { run_as(scalar::Plain<decltype(zero)>{}); });
  } else if constexpr (std::is_same_v<Memory, Integer>) {
    const size_t bytes = element_bytes(step.output().type);
    if (bytes == 1) run_as(scalar::Plain<int8_t>{});
    if (bytes == 2) run_as(scalar::Plain<int16_t>{});
    if (bytes == 4) run_as(scalar::Plain<int32_t>{});
    if (bytes == 8) run_as(scalar::Plain<int64_t>{});
  } else {
    run_as(Memory{});
  }
}

/// Outer, inner, row and column.
using Place = std::array<int64_t, 4>;

int64_t offset_of(const Matrix& matrix, const Place& place) {
  return std::inner_product(place.begin(), place.end(), matrix.strides.begin(), int64_t{0});
}

float load(const Matrix& matrix, const Place& place) {
  const auto address =
      reinterpret_cast<uintptr_t>(matrix.data) +
      offset_of(matrix, {place[0], place[1], place[2], 0}) * (matrix.is_half ? 2 : 4);
  if (matrix.has_quads && address % (matrix.is_half ? 8 : 16) != 0)
    expect(false, "a row of quads is aligned");
  return load_real(matrix.data, matrix.is_half, offset_of(matrix, place));
}

/// Stores `compute(place)`, after the epilogue, for every element of the first `lines` rows.
void fill(const Result& result, int64_t lines, const std::function<float(const Place&)>& compute) {
  for (int64_t line = 0; line < lines; ++line) {
    const int64_t matrix = line / result.rows.value;
    Place place{matrix / result.inner.value, matrix % result.inner.value, line % result.rows.value};
    std::vector<float> row;
    for (place[3] = 0; place[3] < result.columns; ++place[3]) row.push_back(compute(place));
    for (place[3] = 0; place[3] < result.columns; ++place[3]) {
      float value = row[place[3]];
      for (const auto& stage : result.epilogue) {
        const float operand = takes_operand(stage.function) ? load(stage.operand, place) : 0;
        value = stage.swapped ? scalar::apply(stage, operand, value)
                              : scalar::apply(stage, value, operand);
      }
      store_real(result.output.data, result.output.is_half, offset_of(result.output, place), value);
    }
  }
}

/// Calls `visit(tap, input row)` for the taps of output row `row` that fall on the image.
void for_each_tap(const Geometry& geometry, int64_t row,
                  const std::function<void(int64_t, int64_t)>& visit) {
  const auto& [down, across] = geometry.window;
  const int64_t line = row / geometry.output_width.value,
                image = line / geometry.output_height.value;
  for (int64_t tap = 0; tap < down.size * across.size; ++tap) {
    const int64_t y = line % geometry.output_height.value * down.stride - down.pad_begin +
                      tap / across.size * down.dilation;
    const int64_t x = row % geometry.output_width.value * across.stride - across.pad_begin +
                      tap % across.size * across.dilation;
    if (y >= 0 && y < geometry.height && x >= 0 && x < geometry.width)
      visit(tap, (image * geometry.height + y) * geometry.width + x);
  }
}

int64_t lines_of(const MapArguments& map) { return map.quads / map.quads_per_row.value; }

void run_window(const WindowArguments& window) {
  fill(window.map.result, lines_of(window.map), [&](const Place& place) {
    float total = scalar::identity_of<float>(window.reduction), taps = 0;
    for_each_tap(window.geometry, place[2], [&](int64_t tap, int64_t row) {
      const float weight =
          window.weights.data != nullptr ? load(window.weights, {0, 0, tap, place[3]}) : 1;
      total = scalar::fold(window.reduction, total,
                           weight * load(window.map.input, {0, 0, row, place[3]}));
      ++taps;
    });
    if (window.count_padding)
      taps = static_cast<float>(window.geometry.window[0].size * window.geometry.window[1].size);
    return window.reduction == Reduction::mean ? total / taps : total;
  });
}

void run_rows(const RowArguments& rows) {
  std::vector<double> row(rows.result.columns);
  fill(rows.result, rows.rows, [&](Place place) {
    if (place[3] > 0) return static_cast<float>(row[place[3]]);
    for (double& x : row) x = load(rows.input, {place[0], place[1], place[2], place[3]++});
    const auto count = static_cast<double>(row.size());
    const double mean = rows.op == Op::normalize ? std::reduce(row.begin(), row.end()) / count : 0,
                 peak = std::ranges::max(row);
    for (double& x : row) x = rows.op == Op::softmax ? std::exp(x - peak) : x - mean;
    const double scale =
        rows.op == Op::softmax
            ? std::reduce(row.begin(), row.end())
            : std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / count +
                        rows.epsilon);
    for (double& x : row) x /= scale;
    return static_cast<float>(row[0]);
  });
}

void run_product(const ProductArguments& product, const std::array<unsigned, 3>& grid) {
  if (grid[1] > 1)
    recorder().expect_on_device(product.partial_sums,
                                sizeof(float) * 32 * 32 * grid[0] * grid[1] * grid[2]);
  fill(product.result, int64_t{product.result.rows.value} * grid[2], [&](const Place& place) {
    double sum = 0;
    for_each_tap(product.geometry, place[2], [&](int64_t tap, int64_t row) {
      for (int64_t channel = 0; std::cmp_less(channel, product.channels.value); ++channel) {
        sum += load(product.left, {place[0], place[1], row, channel}) *
               load(product.right,
                    {place[0], place[1], place[3], tap * product.channels.value + channel});
      }
    });
    return static_cast<float>(sum);
  });
}

template <class Arguments, class Run>
std::function<void()> bind(const void* argument, Run run) {
  return [run, copy = *static_cast<const Arguments*>(argument)] { run(copy); };
}

}  // namespace

std::function<void()> kernel_work(const std::string& name, const void* argument,
                                  const std::array<unsigned, 3>& grid, unsigned threads) {
  if (name == "tiled_map") {
    return bind<MapArguments>(argument, [=](const MapArguments& map) {
      expect(map.quads <= grid[0] * threads, "there is a thread for each quad");
      fill(map.result, lines_of(map), [&](const Place& place) { return load(map.input, place); });
    });
  }
  if (name.starts_with("tiled_window")) return bind<WindowArguments>(argument, run_window);
  if (name.ends_with("rows")) return bind<RowArguments>(argument, run_rows);
  if (name.starts_with("tiled_product"))
    return bind<ProductArguments>(
        argument, [=](const ProductArguments& product) { run_product(product, grid); });
#define PIPIT_ROW(op, Operation, Memory) \
  {"plain_" #op "_" #Memory, run_plain<scalar::Operation, Memory>},
  const std::map<std::string, void (*)(const PlainArguments&)> plain{
      PIPIT_PLAIN_KERNELS(PIPIT_ROW)};
  return bind<PlainArguments>(argument, plain.at(name));
}

}  // namespace pipit::stand_in
