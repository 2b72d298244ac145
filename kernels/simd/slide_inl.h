// Depthwise convolution and pools, on a few pixels at a time. Included by routines.cpp only.

/// Adds taps that come in lines of `Width` neighbours, with a stride of 1. Each pixel is loaded
/// once a line.
template <int Width, int Pixels>
HWY_INLINE void add_lines(Tile<Pixels, 1>& tile, const PixelRun& run, const float* input,
                          int channel) {
  const ptrdiff_t pixel_stride = run.pixel_stride;
  for (int tap = 0; tap < run.taps; tap += Width) {
    Vector weights[Width];
    HWY_UNROLL(8)
    for (int x = 0; x < Width; ++x) weights[x] = load(run.weights[tap + x] + channel);
    const float* source = input + run.offsets[tap] + channel;
    HWY_UNROLL(16)
    for (int at = 0; at < Pixels + Width - 1; ++at, source += pixel_stride) {
      const Vector value = load(source);
      tile.for_each([&](Vector& sum, int pixel, int) HWY_ATTR {
        if (at >= pixel && at < pixel + Width) sum = hn::MulAdd(value, weights[at - pixel], sum);
      });
    }
  }
}

template <Reduction How, int Pixels>
HWY_INLINE void slide_pixels(const PixelRun& run, const float* input, int first_channel,
                             int channels, const Head& head, const Plane& to) {
  const ptrdiff_t pixel_stride = run.pixel_stride;
  const auto compute = [&](int column) HWY_ATTR {
    Tile<Pixels, 1> tile;
    const Vector start = head.bias != nullptr ? load(head.bias + column)
                                              : splat(How == Reduction::maximum ? -infinity : 0);
    tile.for_each([&](Vector& sum, int, int) HWY_ATTR { sum = start; });
    const int width = How == Reduction::sum && Pixels > 1 ? run.line_width : 0;
    if (width == 3) add_lines<3>(tile, run, input, first_channel + column);
    if (width == 5) add_lines<5>(tile, run, input, first_channel + column);
    for (int tap = 0, taps = width == 3 || width == 5 ? 0 : run.taps; tap < taps; ++tap) {
      const float* const source = input + run.offsets[tap] + first_channel + column;
      const Vector weight = How == Reduction::sum ? load(run.weights[tap] + first_channel + column)
                                                  : splat(run.scale);
      tile.for_each([&](Vector& sum, int pixel, int) HWY_ATTR {
        const Vector x = load(source + pixel * pixel_stride);
        sum = How == Reduction::maximum ? hn::Max(sum, x) : hn::MulAdd(x, weight, sum);
      });
    }
    tile.finish(head, column, to.data + column, to.row_stride);
  };
  // The last vector may repeat some channels.
  for (int next = 0; next < channels; next += lanes) compute(std::min(next, channels - lanes));
}

template <Reduction How>
void slide_as(const PixelRun& run, const Epilogue& epilogue, const Block& block) {
  constexpr int most_pixels = 8, span = 256;
  HWY_ALIGN float spare[most_pixels * (span + lanes)];
  // Repeating channels would add a residual that lies under the output twice.
  const bool repeats_residual = block.columns % lanes != 0 && epilogue.residual.data != nullptr;
  const bool is_direct = epilogue.rest.empty() && !repeats_residual;
  for (int pixel = 0, pixels = 0; pixel < block.rows; pixel += pixels) {
    const int left = block.rows - pixel;
    pixels = left >= most_pixels ? most_pixels : (left >= 5 ? 5 : std::min(left, 2));
    for (int channel = 0, channels = 0; channel < block.columns; channel += channels) {
      channels = block.columns - channel < span + lanes ? block.columns - channel : span;
      const Block part{block.row + pixel, channel, pixels, channels};
      const Plane output{epilogue.output.at(part.row, channel), epilogue.output.row_stride},
          to = is_direct ? output : Plane{spare, channels};
      const Head head(epilogue, part);
      const float* const input = run.input + pixel * run.pixel_stride;
      if (pixels == most_pixels)
        slide_pixels<How, most_pixels>(run, input, channel, channels, head, to);
      if (pixels == 5) slide_pixels<How, 5>(run, input, channel, channels, head, to);
      if (pixels == 2) slide_pixels<How, 2>(run, input, channel, channels, head, to);
      if (pixels == 1) slide_pixels<How, 1>(run, input, channel, channels, head, to);
      finish_rest(epilogue, part, to, to);
      if (!is_direct && epilogue.rest.empty())
        Pass{to, output, {}, pixels, channels}.unary([](Vector x) HWY_ATTR { return x; });
    }
  }
}

void slide(const PixelRun& run, const Epilogue& epilogue, const Block& block) {
  if (run.reduction == Reduction::sum) slide_as<Reduction::sum>(run, epilogue, block);
  if (run.reduction == Reduction::mean) slide_as<Reduction::mean>(run, epilogue, block);
  if (run.reduction == Reduction::maximum) slide_as<Reduction::maximum>(run, epilogue, block);
}
