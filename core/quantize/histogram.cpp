#include "quantize/histogram.h"

#include <bit>
#include <numeric>

namespace circlet::quantize {
namespace {

constexpr int kDroppedBits = 19;
constexpr int32_t kFirstBin = std::bit_cast<int32_t>(0x1p-24F) >> kDroppedBits;
constexpr int32_t kBinsPerSign = (std::bit_cast<int32_t>(0x1p24F) >> kDroppedBits) - kFirstBin;
constexpr float kAsGoodAsInfinite = 1e30F;

// Rounding errors are independent, and mostly cancel in the next layer's sums. Clipping errors come together, in one
// direction, and where the signal is strongest.
constexpr double kClippingWeight = 3;

struct Bin {
  float value, count;
};

float middle_of(int32_t bin) {
  const int32_t magnitude = bin % kBinsPerSign;
  const auto middle = std::bit_cast<float>(((kFirstBin + magnitude) << kDroppedBits) + (1 << (kDroppedBits - 1)));
  if (magnitude == 0) return 0;
  return bin < kBinsPerSign ? middle : -middle;
}

double squared_error(std::span<const Bin> bins, Range range) {
  const double step = range.width() / UINT8_MAX;
  double total = 0;
  for (const auto [value, count] : bins) {
    const double beyond = std::max({value - range.high, range.low - value, 0.0F});
    // A value near 0 becomes 0, which is a level.
    total += count * (kClippingWeight * beyond * beyond + std::min(double{value} * value, step * step / 12));
  }
  return total;
}

// The next sample may well go beyond all that were seen. If the samples' peaks have an exponential tail, it goes beyond
// by as much, on average, as the highest few do beyond the one below them. Returns that as a share of the highest.
float likely_excess(std::vector<float> peaks) {
  constexpr float kWithoutEvidence = 0.25;
  if (peaks.size() < 4) return kWithoutEvidence;
  std::ranges::sort(peaks, std::greater());
  const size_t count = std::clamp<size_t>(peaks.size() / 3, 2, 16);
  if (peaks[0] <= 0) return 0;
  const float mean =
      std::reduce(peaks.begin(), peaks.begin() + static_cast<ptrdiff_t>(count)) / static_cast<float>(count);
  return (mean - std::max(peaks[count], 0.0F)) / peaks[0];
}

Range extremes_of(std::span<const float> values) {
  constexpr size_t kVectors = 4;
  Range range;
  size_t i = 0;
  if (values.size() >= kVectors * kLanes) {
    auto lows = splat<Floats>(INFINITY);
    Floats highs = -lows;
    for (; i + kVectors * kLanes <= values.size(); i += kVectors * kLanes) {
      auto low = splat<Floats>(INFINITY);
      Floats high = -low;
#pragma unroll
      for (size_t k = 0; k < kVectors; ++k) {
        low = smaller(low, load<Floats>(&values[i + k * kLanes]));
        high = larger(high, load<Floats>(&values[i + k * kLanes]));
      }
      lows = smaller(lows, low);
      highs = larger(highs, high);
    }
    for (int lane = 0; lane < kLanes; ++lane) range.add({lows[lane], highs[lane]});
  }
  for (; i < values.size(); ++i) range.add(values[i]);
  if (range.peak() < kAsGoodAsInfinite) return range;
  range = {};
  for (const float value : values) {
    if (std::abs(value) < kAsGoodAsInfinite) range.add(value);
  }
  return range;
}

// Calls `visit(index, weight)` for at most `most` indices below `count`, each of which stands for `weight` of them.
void for_some(size_t count, size_t most, const std::invocable<size_t, float> auto& visit) {
  const size_t stride = count / most + 1;
  for (size_t first = 0; first < count; first += stride) {
    // At varying places, so as not to fall in with the channels.
    const uint32_t scrambled = static_cast<uint32_t>(first * 2654435761U) >> 16;
    visit(std::min(first + (scrambled * stride >> 16), count - 1), static_cast<float>(stride));
  }
}

}  // namespace

void Histogram::count(float value, float weight) {
  if (!(std::abs(value) < kAsGoodAsInfinite)) return;
  const int32_t magnitude =
      std::clamp((std::bit_cast<int32_t>(std::abs(value)) >> kDroppedBits) - kFirstBin, 0, kBinsPerSign - 1);
  counts_[magnitude + (value < 0 ? kBinsPerSign : 0)] += weight;
}

void Histogram::add(std::span<const float> values) {
  constexpr size_t kMostCounted = 4 << 10;
  constexpr size_t kMostLargeParts = 256;
  constexpr float kLargeShare = 0.5;
  constexpr size_t kPartLength = 128;
  const auto part = [&](size_t first) { return values.subspan(first, std::min(kPartLength, values.size() - first)); };
  std::vector<Range> parts;
  Range seen;
  for (size_t first = 0; first < values.size(); first += kPartLength)
    seen.add(parts.emplace_back(extremes_of(part(first))));
  if (seen.is_empty()) return;
  counts_.resize(2 * kBinsPerSign);
  extremes_.add(seen);
  depths_.push_back(-seen.low);
  heights_.push_back(seen.high);
  // Large values decide the range, so all of them are counted while they are rare. Some stand for the rest.
  const Clamp ordinary{std::min(seen.low * kLargeShare, 0.0F), std::max(seen.high * kLargeShare, 0.0F)};
  for_some(values.size(), kMostCounted, [&](size_t i, float weight) {
    if (ordinary(values[i]) == values[i]) count(values[i], weight);
  });
  std::vector<size_t> large_parts;
  for (size_t index = 0; index < parts.size(); ++index) {
    if (parts[index].low < ordinary.low || parts[index].high > ordinary.high) large_parts.push_back(index);
  }
  for_some(large_parts.size(), kMostLargeParts, [&](size_t i, float weight) {
    for (const float value : part(large_parts[i] * kPartLength)) {
      if (value < ordinary.low || value > ordinary.high) count(value, weight);
    }
  });
}

void Histogram::add(const Histogram& other) {
  if (other.counts_.empty()) return;
  counts_.resize(other.counts_.size());
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
  extremes_.add(other.extremes_);
  depths_.append_range(other.depths_);
  heights_.append_range(other.heights_);
}

Range Histogram::least_error_range(Clamp limits, float caution) const {
  const Clamp seen{extremes_.low, extremes_.high};
  if (extremes_.peak() >= 0x1p24F) return {limits(seen.low), limits(seen.high)};
  // The histogram is stretched by that excess, at the nodes of a Gauss-Laguerre rule for its distribution.
  constexpr Bin kStretches[] = {{0.42F, 0.711F}, {2.29F, 0.279F}, {6.29F, 0.01F}};
  const float excess_below = caution * likely_excess(depths_);
  const float excess_above = caution * likely_excess(heights_);
  std::vector<Bin> bins;
  Range widest{0, 0};
  for (int32_t bin = 0; bin < std::ssize(counts_); ++bin) {
    if (counts_[bin] == 0) continue;
    const float value = seen(middle_of(bin));
    for (const auto [stretch, share] : kStretches) {
      bins.push_back({limits(value * (1 + stretch * (value < 0 ? excess_below : excess_above))), counts_[bin] * share});
      widest.add(bins.back().value);
    }
  }
  widest.add({limits(seen.low), limits(seen.high)});
  Range best = widest;
  double least = squared_error(bins, best);
  // Each end in turn, from its extreme down to a 32nd of that.
  const auto improve = [&](float Range::* end) {
    for (int shrink = 0; shrink <= 80 && widest.*end != 0; ++shrink) {
      Range range = best;
      range.*end = widest.*end * std::exp2(static_cast<float>(-shrink) / 16);
      const double error = squared_error(bins, range);
      if (error >= least) continue;
      least = error;
      best = range;
    }
  };
  improve(&Range::high);
  improve(&Range::low);
  improve(&Range::high);
  return best;
}

}  // namespace circlet::quantize
