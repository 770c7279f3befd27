// Depthwise convolution and pooling, which do not mix channels: a vector is some channels of one pixel.
HWY_BEFORE_NAMESPACE();
namespace circlet::HWY_NAMESPACE {

// How the pixels under a window are read, combined and stored. `at` is the channel's offset in a row of the panel.
template <WindowKind kKind>
struct WindowArithmetic {
  using enum WindowKind;
  static constexpr bool kOnFloats = kKind == FloatSum || kKind == FloatMax || kKind == FloatMean;
  static constexpr bool kHasWeights = kKind == FloatSum || kKind == SignedSum || kKind == UnsignedSum;
  static constexpr ptrdiff_t kElementBytes = kOnFloats ? 4 : 1;
  using Tag = std::conditional_t<kOnFloats, FloatTag, IntTag>;
  using Vector = hn::Vec<Tag>;

  HWY_INLINE explicit WindowArithmetic(const WindowRun& run)
      : panel(run.panel),
        row_bytes((run.channels + kWordLanes - 1) / kWordLanes * kWordLanes * 4),
        taps(static_cast<float>(run.taps.size())),
        rounds_away(run.result.rounds_away),
        clamped(run.clamp),
        store(run.result) {}

  HWY_INLINE Vector start(ptrdiff_t at) const {
    if constexpr (kHasWeights) return read(Tag(), panel + at);
    if constexpr (kKind == FloatMax) return all(Clamp().low);
    if constexpr (kKind == FloatMean) return all(0);
    if constexpr (kKind == SignedMax || kKind == UnsignedMax) return hn::Set(kInts, INT8_MIN);
  }

  HWY_INLINE Vector weights(ptrdiff_t tap, ptrdiff_t at) const {
    if constexpr (kHasWeights) return read(Tag(), panel + (tap + (kOnFloats ? 1 : 3)) * row_bytes + at);
    return hn::Zero(Tag());
  }

  template <class Lanes>
  HWY_INLINE Vector step(Vector total, const std::byte* pixel, Vector weight, Lanes lanes) const {
    if constexpr (kKind == FloatSum) return hn::MulAdd(read(kFloats, pixel, lanes), weight, total);
    if constexpr (kKind == FloatMax) return at_least(total, read(kFloats, pixel, lanes));
    if constexpr (kKind == FloatMean) return hn::Add(total, read(kFloats, pixel, lanes));
    if constexpr (!kOnFloats) {
      using Byte = std::conditional_t<kKind == SignedSum || kKind == SignedMax, int8_t, uint8_t>;
      // The upper half of a weight's word is 0.
      const IntVector x = read_widened<Byte>(pixel, lanes);
      return kHasWeights ? add_short_products(x, weight, total) : hn::Max(total, x);
    }
  }

  template <class Lanes>
  HWY_INLINE void finish(Vector total, ptrdiff_t at, std::byte* to, Lanes lanes) const {
    if constexpr (kKind == FloatMean) {
      write(clamped(hn::Div(total, all(taps))), to, lanes);
    } else if constexpr (kOnFloats) {
      write(clamped(total), to, lanes);
    } else if constexpr (kHasWeights) {
      const IntVector fraction = read(kInts, panel + row_bytes + at);
      store(rescaled(total, fraction, read(kInts, panel + 2 * row_bytes + at), rounds_away), to, lanes);
    } else {
      store(hn::Sub(total, store.zero), to, lanes);
    }
  }

  const std::byte* panel;
  ptrdiff_t row_bytes;
  float taps;
  bool rounds_away;
  VectorClamp clamped;
  ByteWriter store;
};

// `kPixels` results share each load of a weight.
template <WindowKind kKind, ptrdiff_t kPixels, class Lanes>
HWY_INLINE void slide_block(const WindowArithmetic<kKind>& arithmetic, const WindowRun& run, ptrdiff_t pixel,
                            ptrdiff_t channel, Lanes lanes) {
  constexpr ptrdiff_t kElementBytes = WindowArithmetic<kKind>::kElementBytes;
  typename WindowArithmetic<kKind>::Vector totals[kPixels];
#pragma unroll
  for (ptrdiff_t i = 0; i < kPixels; ++i) totals[i] = arithmetic.start(channel * 4);
  const ptrdiff_t offset = pixel * run.step + channel * kElementBytes;
#pragma clang loop unroll(disable)
  for (ptrdiff_t tap = 0; tap < std::ssize(run.taps); ++tap) {
    const auto weight = arithmetic.weights(tap, channel * 4);
    const std::byte* from = run.taps[tap] + offset;
#pragma unroll
    for (ptrdiff_t i = 0; i < kPixels; ++i) totals[i] = arithmetic.step(totals[i], from + i * run.step, weight, lanes);
  }
#pragma unroll
  for (ptrdiff_t i = 0; i < kPixels; ++i)
    arithmetic.finish(totals[i], channel * 4, run.out + ((pixel + i) * run.channels + channel) * kElementBytes, lanes);
}

template <WindowKind kKind>
void slide_along(const WindowRun& given) {
  constexpr ptrdiff_t kPixels = 4;
  const WindowRun run = given;  // Which no store can change.
  const WindowArithmetic<kKind> arithmetic(run);
  for (ptrdiff_t pixel = 0; pixel < run.pixels;) {
    const bool is_block = run.pixels >= kPixels;
    // The last block overlaps the one before.
    if (is_block) pixel = std::min(pixel, run.pixels - kPixels);
    for_vectors(run.channels, [&](ptrdiff_t channel, auto lanes) HWY_ATTR {
      if (is_block)
        slide_block<kKind, kPixels>(arithmetic, run, pixel, channel, lanes);
      else
        slide_block<kKind, 1>(arithmetic, run, pixel, channel, lanes);
    });
    pixel += is_block ? kPixels : 1;
  }
}

inline void slide(WindowKind kind, const WindowRun& run) {
  using enum WindowKind;
  constexpr std::array kAll{slide_along<FloatSum>, slide_along<SignedSum>, slide_along<UnsignedSum>,
                            slide_along<FloatMax>, slide_along<SignedMax>, slide_along<UnsignedMax>,
                            slide_along<FloatMean>};
  kAll[static_cast<size_t>(kind)](run);
}

}  // namespace circlet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
