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
HWY_INLINE void add_taps(Tile<Pixels, 1>& tile, const PixelRun& run, const float* input,
                         int channel) {
  const ptrdiff_t pixel_stride = run.pixel_stride;
  for (int tap = 0; tap < run.taps; ++tap) {
    const float* const source = input + run.offsets[tap] + channel;
    const Vector weight =
        How == Reduction::sum ? load(run.weights[tap] + channel) : splat(run.scale);
    tile.for_each([&](Vector& sum, int pixel, int) HWY_ATTR {
      const Vector x = load(source + pixel * pixel_stride);
      sum = How == Reduction::maximum ? hn::Max(sum, x) : hn::MulAdd(x, weight, sum);
    });
  }
}

/// The channels of `block`, for `Pixels` pixels from `input` on.
template <Reduction How, int Pixels>
void slide_pixels(const PixelRun& run, const float* input, const Block& block, const Head& head,
                  const Plane& to) {
  const int width = How == Reduction::sum && Pixels > 1 ? run.line_width : 0;
  const Vector identity = splat(How == Reduction::maximum ? -infinity : 0);
  for (int next = 0; next < block.columns; next += lanes) {
    // The last vector may repeat some channels.
    const int column = std::min(next, block.columns - lanes),
              channel = static_cast<int>(block.column) + column;
    const Vector start = head.bias != nullptr ? load(head.bias + column) : identity;
    Tile<Pixels, 1> tile;
    tile.for_each([&](Vector& sum, int, int) HWY_ATTR { sum = start; });
    if (width == 3) {
      add_lines<3>(tile, run, input, channel);
    } else if (width == 5) {
      add_lines<5>(tile, run, input, channel);
    } else {
      add_taps<How>(tile, run, input, channel);
    }
    tile.finish(head, column, to.data + column, to.row_stride);
  }
}

constexpr int most_pixels = 8, channel_span = 256;

/// Takes `Pixels` pixels at a time from `first` on, and returns the first one that is left.
template <Reduction How, int Pixels>
int slide_by(const PixelRun& run, const Epilogue& epilogue, const Block& block, int first) {
  HWY_ALIGN float spare[Pixels * (channel_span + lanes)];
  // Repeating channels would add a residual that lies under the output twice.
  const bool is_direct =
      epilogue.rest.empty() && (block.columns % lanes == 0 || epilogue.residual.data == nullptr);
  for (; first + Pixels <= block.rows; first += Pixels) {
    for (int channel = 0, channels = 0; channel < block.columns; channel += channels) {
      channels =
          block.columns - channel < channel_span + lanes ? block.columns - channel : channel_span;
      const Block part{block.row + first, channel, Pixels, channels};
      const Plane output{epilogue.output.at(part.row, channel), epilogue.output.row_stride},
          to = is_direct ? output : Plane{spare, channels};
      slide_pixels<How, Pixels>(run, run.input + first * run.pixel_stride, part,
                                Head(epilogue, part), to);
      finish_rest(epilogue, part, to, to);
      if (!is_direct && epilogue.rest.empty())
        Pass{to, output, {}, Pixels, channels}.unary([](Vector x) HWY_ATTR { return x; });
    }
  }
  return first;
}

template <Reduction How>
void slide_as(const PixelRun& run, const Epilogue& epilogue, const Block& block) {
  int first = slide_by<How, most_pixels>(run, epilogue, block, 0);
  first = slide_by<How, 5>(run, epilogue, block, first);
  first = slide_by<How, 2>(run, epilogue, block, first);
  slide_by<How, 1>(run, epilogue, block, first);
}

void slide(const PixelRun& run, const Epilogue& epilogue, const Block& block) {
  if (run.reduction == Reduction::sum) slide_as<Reduction::sum>(run, epilogue, block);
  if (run.reduction == Reduction::mean) slide_as<Reduction::mean>(run, epilogue, block);
  if (run.reduction == Reduction::maximum) slide_as<Reduction::maximum>(run, epilogue, block);
}
