// Depthwise convolution and pools, on a few pixels at a time. Included by routines.cpp only.

template <Reduction How, int Pixels>
HWY_INLINE void slide_pixels(const PixelRun& run, const float* input, int first_channel,
                             int channels, const Head& head, const Plane& to) {
  const ptrdiff_t pixel_stride = run.pixel_stride;
  const auto compute = [&](int column) HWY_ATTR {
    Tile<Pixels, 1> tile;
    const Vector start = head.bias != nullptr ? load(head.bias + column)
                                              : splat(How == Reduction::maximum ? -infinity : 0);
    tile.for_each([&](Vector& sum, int, int) HWY_ATTR { sum = start; });
    for (int tap = 0; tap < run.taps; ++tap) {
      const float* const source = input + run.offsets[tap] + first_channel + column;
      const Vector weight = How == Reduction::sum ? load(run.weights[tap] + first_channel + column)
                                                  : splat(run.scale);
      tile.for_each([&](Vector& sum, int pixel, int) HWY_ATTR {
        const Vector x = load(source + pixel * pixel_stride);
        sum = How == Reduction::maximum ? hn::Max(sum, x) : hn::MulAdd(x, weight, sum);
      });
    }
    tile.for_each([&](Vector& sum, int pixel, int) HWY_ATTR {
      store(head.after_bias(sum, pixel, column, Whole{}), to.data + pixel * to.row_stride + column);
    });
  };
  // The last vector may repeat some channels.
  for (int next = 0; next < channels; next += lanes) compute(std::min(next, channels - lanes));
}

template <Reduction How>
void slide_as(const PixelRun& run, const Epilogue& epilogue, const Block& block) {
  constexpr int most_pixels = 6, span = 256;
  HWY_ALIGN float spare[most_pixels * (span + lanes)];
  // Repeating channels would add a residual that lies under the output twice.
  const bool repeats_residual = block.columns % lanes != 0 && epilogue.residual.data != nullptr;
  const bool is_direct = epilogue.rest.empty() && !repeats_residual;
  for (int pixel = 0, pixels = 0; pixel < block.rows; pixel += pixels) {
    const int left = block.rows - pixel;
    pixels = left >= most_pixels ? most_pixels : (left >= 3 ? 3 : 1);
    for (int channel = 0, channels = 0; channel < block.columns; channel += channels) {
      channels = block.columns - channel < span + lanes ? block.columns - channel : span;
      const Block part{block.row + pixel, channel, pixels, channels};
      const Plane output{epilogue.output.at(part.row, channel), epilogue.output.row_stride},
          to = is_direct ? output : Plane{spare, channels};
      const Head head(epilogue, part);
      const float* const input = run.input + pixel * run.pixel_stride;
      if (pixels == most_pixels)
        slide_pixels<How, most_pixels>(run, input, channel, channels, head, to);
      if (pixels == 3) slide_pixels<How, 3>(run, input, channel, channels, head, to);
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
