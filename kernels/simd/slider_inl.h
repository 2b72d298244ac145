// The loop of a depthwise convolution, for any element. Included once for each instruction set.

/// One vector of channels on its way along `Height` lines of the output. It holds the sums of the
/// pixels whose windows it is in, so each input is loaded once.
template <class Sum, int Size, int Stride, int Height>
class OpenSums {
 public:
  static constexpr int open = (Size + Stride - 1) / Stride, span = (Height - 1) * Stride + Size;

  HWY_INLINE OpenSums(const float* weights, Sum bias) : weights_(weights), bias_(bias) {
    unroll<Height * open>([&](int i) PIPIT_INLINE_LAMBDA { sums_[i / open][i % open] = bias; });
  }

  /// Of the oldest window.
  HWY_INLINE Sum result(int line) const { return sums_[line][open - 1]; }

  HWY_INLINE void move_on() {
    unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
      unroll<open - 1>([&](int i) PIPIT_INLINE_LAMBDA {
        sums_[line][open - 1 - i] = sums_[line][open - 2 - i];
      });
      sums_[line][0] = bias_;
    });
  }

 protected:
  Sum sums_[Height][open];
  const float* HWY_RESTRICT weights_;
  Sum bias_;
};

template <int Size, int Stride, int Height>
struct Slider : OpenSums<Vector, Size, Stride, Height> {
  using Sums = OpenSums<Vector, Size, Stride, Height>;
  using Sums::open, Sums::span;
  template <class Ends>
  HWY_INLINE Slider(const float* weights, const Ends& ends, ptrdiff_t channel, Part part)
      : Sums(weights, ends.bias_at(channel, part)) {}

  /// How many channels it takes at a time, and the words of weights for each.
  static constexpr int channels = lanes, weight_count = Size * Size;
  using Extent = Part;

  /// Adds a column of pixels, `phase` after the start of the newest window.
  template <class Read>
  HWY_INLINE void add(int phase, const Read& read) {
    Vector values[span];
    unroll<span>([&](int y) PIPIT_INLINE_LAMBDA { values[y] = read(y); });
    unroll<Size * open>([&](int i) PIPIT_INLINE_LAMBDA {
      const int tap_y = i / open, age = i % open, tap_x = age * Stride + phase;
      if (tap_x >= Size) return;
      const Vector weight = hn::Load(floats, this->weights_ + (tap_y * Size + tap_x) * lanes);
      unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA {
        Vector& sum = this->sums_[line][age];
        sum = hn::MulAdd(values[line * Stride + tap_y], weight, sum);
      });
    });
  }
};

template <template <int, int, int> class AnySlider, int Size, int Stride, int Height, class Ends,
          class Element>
HWY_NOINLINE void slide_lines(const LinesOf<Element>& lines, const float* HWY_RESTRICT weights,
                              const Ends head, const Patch patch, const float* next_input,
                              const float* next_output) {
  using Window = AnySlider<Size, Stride, Height>;
  const Element* starts[Window::span];
  std::copy_n(lines.starts.begin(), Window::span, starts);
  const ptrdiff_t pixel_stride = lines.pixel_stride, first_x = lines.first_x,
                  line_stride = patch.line_rows * head.output_stride,
                  output_stride = patch.pixel_rows * head.output_stride;
  const ptrdiff_t width = lines.width;

  for (ptrdiff_t channel = 0; channel < patch.block.columns; channel += Window::channels) {
    const typename Window::Extent part(patch.block.columns - channel);
    Window window(weights + channel * Window::weight_count, head, channel, part);
    ptrdiff_t x = first_x;
    for (ptrdiff_t pixel = 1 - Window::open; pixel < patch.block.rows; ++pixel) {
      unroll<Stride>([&](int phase) PIPIT_INLINE_LAMBDA {
        if (HWY_LIKELY(is_within(x, width))) {
          window.add(phase, [&](int y) PIPIT_INLINE_LAMBDA {
            return HWY_LIKELY(starts[y] != nullptr)
                       ? head.read(starts[y] + (x * pixel_stride + channel), part)
                       : head.padding();
          });
        } else if constexpr (!Ends::has_zero_padding) {
          window.add(phase, [&](int /*y*/) PIPIT_INLINE_LAMBDA { return head.padding(); });
        }
        ++x;
      });
      if (HWY_LIKELY(pixel >= 0)) {
        // A vector's pixels are too far apart for the hardware to fetch ahead.
        if (next_input != nullptr) fetch_on<Height * Stride * Stride * lanes>(next_input);
        if (next_output != nullptr) fetch_on<Height * lanes>(next_output);

        decltype(window.result(0)) results[Height];
        unroll<Height>([&](int line) PIPIT_INLINE_LAMBDA { results[line] = window.result(line); });
        head.write(results, pixel * output_stride + channel, line_stride, part);
      }
      window.move_on();
    }
  }
}

/// As many as have registers for their sums and for a column of the input.
constexpr int most_lines(int size, int stride) {
  return std::min((registers - size + stride) / ((size + stride - 1) / stride + stride), 4);
}

template <int Size, int Stride, int Height = most_lines(Size, Stride),
          template <int, int, int> class AnySlider = Slider, class Ends, class Element>
HWY_INLINE void slide_patch(const LinesOf<Element>& lines, const float* weights, const Ends& ends,
                            const Patch& patch, const float* next_input, const float* next_output) {
  if constexpr (Height > 1) {
    if (patch.lines < Height)
      return slide_patch<Size, Stride, Height - 1, AnySlider>(lines, weights, ends, patch,
                                                              next_input, next_output);
  }
  slide_lines<AnySlider, Size, Stride, Height>(lines, weights, ends, patch, next_input,
                                               next_output);
}
