// An LSTM without peepholes or a gate limit, as the library's own products and epilogues on one row
// at a time.
#include "kernels/simd/kernel_of.h"
#include "kernels/simd/planes.h"

namespace pipit::simd {
namespace {

using R = Recurrent;

class Lstm : public Planned {
 public:
  Lstm(const Step& step, const DeviceContext& context)
      : Planned(context), step_(step), units_(step.output().shape[2]) {
    bool suits = step.gate_limit <= 0 && has_rows(step.inputs[R::gates]) &&
                 step.inputs[R::weights].storage == Storage::constant && !has_peepholes(step);
    for_each_tensor(step, [&](const Tensor& tensor) { suits &= tensor.type != DataType::f16; });
    if (!suits) return;
    offer = {.fit = Fit::preferred,
             .scratch_bytes = sizeof(float) * threads * scratch_size(),
             .packed_bytes = sizeof(float) * panel_count() * routines.panel * units_,
             .packed_format = format_of(routines, step.inputs[R::weights], 0)};
  }

  void pack(DeviceContext& /*context*/) const {
    for (int64_t panel = 0; panel < panel_count(); ++panel) {
      pack_panel(routines, step_.inputs[R::weights], {}, columns_of(panel), 1,
                 packed + panel * routines.panel * units_);
    }
  }

  bool has_valid_data() const {
    for (int32_t batch = 0; batch < step_.output().shape[1]; ++batch) {
      if (length_of(batch) < 0 || length_of(batch) > step_.output().shape[0]) return false;
    }
    return true;
  }

  void run(std::byte* scratch, DeviceContext& context) const {
    share_out(context, step_.output().shape[1], 4 * step_.output().elements() * units_,
              [&](Range range, int task) {
                for (auto batch = static_cast<int32_t>(range.first); batch < range.end; ++batch)
                  run_sequence(batch, floats_of(scratch) + task * scratch_size());
              });
  }

 private:
  using Stages = std::initializer_list<Epilogue::Later>;

  static bool has_peepholes(const Step& step) {
    const Tensor& peepholes = step.inputs[R::extra];
    return peepholes.storage != Storage::constant || peepholes.type != DataType::f32 ||
           peepholes.varies_along(0) || *floats_of(peepholes) != 0;
  }
  int64_t panel_count() const { return divide_up(4 * int64_t{units_}, routines.panel); }
  Range columns_of(int64_t panel) const {
    return {panel * routines.panel,
            std::min<int64_t>((panel + 1) * routines.panel, 4 * int64_t{units_})};
  }
  int64_t scratch_size() const { return align_up(6 * int64_t{units_}); }
  int64_t length_of(int32_t batch) const {
    const Tensor& lengths = step_.inputs[R::lengths];
    return reinterpret_cast<const int64_t*>(lengths.data)[lengths.offset_of({batch})];
  }
  static float& at(const Tensor& tensor, const Dims& index) {
    return floats_of(tensor)[tensor.offset_of(index)];
  }

  /// Stages from some floats of a sequence's scratch to others, which are set up once for all its
  /// times.
  struct Map {
    Map(float* source, Stages stages, float* to, int count)
        : from{source}, epilogue{{to}}, block{0, 0, 1, count} {
      for (const Epilogue::Later& stage : stages) epilogue.rest.push_back(stage);
    }
    Plane from;
    Epilogue epilogue;
    Block block;
  };

  void run_sequence(int32_t batch, float* memory) const {
    float *const admit = memory, *const emit = admit + units_, *const keep = emit + units_,
                 *const fresh = keep + units_;
    float *const hidden = fresh + units_, *const cell = hidden + units_;
    for (int32_t unit = 0; unit < units_; ++unit) {
      hidden[unit] = at(step_.inputs[R::hidden], {batch, unit});
      cell[unit] = at(step_.inputs[R::cell], {batch, unit});
    }

    const auto& [gate, squash, release] = step_.activations.items;
    const std::array maps{
        Map(admit, {{gate}}, admit, 3 * units_),
        Map(fresh, {{squash}, {{Function::multiply}, false, {admit}}}, fresh, units_),
        Map(cell, {{{Function::multiply}, false, {keep}}, {{Function::add}, false, {fresh}}}, cell,
            units_),
        Map(cell, {{release}, {{Function::multiply}, false, {emit}}}, hidden, units_)};
    Epilogue gates{{memory}};
    const Tensor& output = step_.output();
    const int64_t length = length_of(batch);
    for (int32_t time = 0; time < output.shape[0]; ++time) {
      if (time == length) std::fill_n(fresh, units_, 0.0F);
      if (time < length) {
        gates.bias = &at(step_.inputs[R::gates], {time, batch});
        for (int64_t panel = 0; panel < panel_count(); ++panel) {
          const Range columns = columns_of(panel);
          routines.multiply({.data = hidden, .depth = units_}, packed + columns.first * units_,
                            gates, {0, columns.first, 1, static_cast<int>(columns.size())}, {});
        }
        for (const Map& map : maps) routines.finish(map.epilogue, map.block, map.from);
      }
      routines.copy(time < length ? hidden : fresh, &at(output, {time, batch}),
                    {{1, 1, units_}, {0, 0, 1}, {0, 0, output.strides[2]}});
    }
    for (int32_t unit = 0; unit < units_; ++unit) {
      at(step_.outputs[R::last_hidden], {batch, unit}) = hidden[unit];
      at(step_.outputs[R::last_cell], {batch, unit}) = cell[unit];
    }
  }

  Step step_;
  int32_t units_;
};

}  // namespace

constinit const Kernel lstm = kernel_of<Lstm>(Op::lstm, "rows");

}  // namespace pipit::simd
