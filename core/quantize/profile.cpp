#include "quantize/profile.h"

#include "kernels/simd.h"

namespace circlet::quantize {
namespace {

// Sums of so many rows keep their accuracy in float32.
constexpr ptrdiff_t kRowsPerSum = 1024;
constexpr int64_t kMostChannels = 1 << 16;

struct ChannelTotals {
  explicit ChannelTotals(size_t channels)
      : lows(channels, INFINITY), highs(channels, -INFINITY), sums(channels), squares(channels) {}

  void add_row(const float* row) {
    for_lanes(std::ssize(lows), [&]<class V>(ptrdiff_t i) {
      const V x = load<V>(row + i);
      store(&lows[i], smaller(load<V>(&lows[i]), x));
      store(&highs[i], larger(load<V>(&highs[i]), x));
      store(&sums[i], load<V>(&sums[i]) + x);
      store(&squares[i], load<V>(&squares[i]) + x * x);
    });
  }

  std::vector<float> lows, highs, sums, squares;
};

}  // namespace

void Profile::add(const Array& array) {
  if (array.count() == 0) return;
  const bool has_channels = array.rank() > 0 && array.dims().back() <= kMostChannels;
  const auto length = static_cast<size_t>(has_channels ? array.dims().back() : 1);
  if (samples == 0 && has_channels) channels.resize(length);
  if (channels.size() != length) channels.clear();
  const auto count = static_cast<ptrdiff_t>(array.count() / length);
  ChannelTotals totals(length);
  bool looks_ordinary = true;
  for (ptrdiff_t first = 0; first < count; first += kRowsPerSum) {
    for (ptrdiff_t row = first; row < std::min(first + kRowsPerSum, count); ++row)
      totals.add_row(array.data<float>() + row * length);
    looks_ordinary = looks_ordinary && std::ranges::all_of(totals.sums, [](float sum) { return std::isfinite(sum); });
    for (size_t i = 0; i < channels.size(); ++i) {
      channels[i].values.sum += std::exchange(totals.sums[i], 0);
      channels[i].values.squares += std::exchange(totals.squares[i], 0);
    }
  }
  for (size_t i = 0; i < channels.size(); ++i) {
    channels[i].range.add({totals.lows[i], totals.highs[i]});
    channels[i].lows.add(totals.lows[i]);
    channels[i].highs.add(totals.highs[i]);
  }
  rows += count;
  ++samples;
  const Range seen{std::ranges::min(totals.lows), std::ranges::max(totals.highs)};
  if (looks_ordinary && seen.low > kHighestMask) {
    range.add(seen);
    unmasked.add(seen);
    return;
  }
  for (const float x : floats_of(array)) {
    is_finite = is_finite && std::isfinite(x);
    if (std::isfinite(x)) range.add(x);
    if (std::isfinite(x) && x > kHighestMask) unmasked.add(x);
  }
}

void Profile::add(const Profile& other) {
  if (other.samples == 0) return;
  if (samples == 0) channels.resize(other.channels.size());
  if (channels.size() != other.channels.size()) channels.clear();
  for (size_t i = 0; i < channels.size(); ++i) {
    channels[i].range.add(other.channels[i].range);
    channels[i].values.add(other.channels[i].values);
    channels[i].lows.add(other.channels[i].lows);
    channels[i].highs.add(other.channels[i].highs);
  }
  range.add(other.range);
  unmasked.add(other.unmasked);
  is_finite = is_finite && other.is_finite;
  rows += other.rows;
  samples += other.samples;
}

Range Profile::likely_range(size_t channel) const {
  constexpr double kDeviations = 4;
  const auto reach = [&](const Tally& extremes, double direction) {
    return static_cast<float>(extremes.mean(samples) + direction * kDeviations * std::sqrt(extremes.variance(samples)));
  };
  const Channel& own = channels[channel];
  Range likely = own.range;
  if (likely.low < 0) likely.add(reach(own.lows, -1));
  if (likely.high > 0) likely.add(reach(own.highs, 1));
  return likely;
}

Range Profile::cautious_range(size_t channel) const {
  Range range = likely_range(channel);
  const Channel& own = channels[channel];
  const double mean = own.highs.mean(samples);
  if (own.range.low < 0 || mean <= 0) return range;
  // The samples' peaks are taken as log-normal.
  constexpr double kDeviations = 3;
  const double log_variance = std::log1p(own.highs.variance(samples) / (mean * mean));
  range.add(static_cast<float>(mean * std::exp(kDeviations * std::sqrt(log_variance) - log_variance / 2)));
  return range;
}

bool Profile::is_flat(size_t channel) const {
  constexpr double kLeastVariation = 0.02;
  const Tally& values = channels[channel].values;
  return values.variance(rows) < std::pow(kLeastVariation * values.mean(rows), 2);
}

double Profile::telling_values(size_t channel) const {
  const Channel& own = channels[channel];
  if (own.range.low != 0) return static_cast<double>(rows);
  // Kish's effective sample size, which leaves out a RELU's zeros.
  return own.values.squares > 0 ? own.values.sum * own.values.sum / own.values.squares : 0;
}

Profiles recorded_profiles(Model& model) {
  Profiles profiles;
  for (Graph* graph : model.live_graphs()) {
    for (Tensor& tensor : graph->all_tensors()) {
      const Quantization* recorded = tensor.type().quantization.get();
      if (!is_real(Value(&tensor)) || tensor.data || !recorded || recorded->min.empty() || recorded->max.empty())
        continue;
      const Range range{std::ranges::min(recorded->min), std::ranges::max(recorded->max)};
      profiles[Value(&tensor)] = {.range = range, .unmasked = range, .is_finite = std::isfinite(range.width())};
    }
  }
  return profiles;
}

Range range_of(const Constant& constant) {
  Profile profile;
  profile.add(constant.load());
  return profile.range;
}

}  // namespace circlet::quantize
