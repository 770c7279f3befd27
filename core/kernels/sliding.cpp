// A convolution is a matrix product after im2col: the pixels under the window are copied into one row for each step.
// That is done a tile of rows at a time, so that they stay in the cache. Depthwise convolution and pooling do not mix
// channels, and so work on the image directly.
#include "kernels/sliding.h"

#include <memory>
#include <span>
#include <vector>

#include "kernels/matrix.h"
#include "kernels/vector_math.h"

namespace circlet {
namespace {

// A pixel under the window, and which of the window's taps it is under.
struct Tap {
  ptrdiff_t pixel, index;
};

// Yields the taps of each step in turn. Away from the edges they are those of the step before, moved along.
class Walk {
 public:
  explicit Walk(const Sliding& sliding) : tracks_(sliding.tracks) {}

  void advance() {
    const Track::Reach x = tracks_[2].reach(step_[2]);
    if (step_[2] > 0 && x.first_tap == last_.first_tap && x.count == last_.count)
      origin += x.place - last_.place;
    else
      list_taps(x);
    last_ = x;
    count_step();
  }

  std::vector<Tap> taps;
  ptrdiff_t origin = 0;    // To be added to each tap's pixel.
  ptrdiff_t adjacent = 1;  // The taps come in runs of so many neighbouring pixels.

 private:
  // Like an odometer: the width turns fastest, and the image slowest.
  void count_step() {
    for (int axis = 2; axis >= 0; --axis) {
      ++step_[axis];
      if (step_[axis] != tracks_[axis].steps) return;
      step_[axis] = 0;
    }
    ++image_;
  }

  void list_taps(const Track::Reach& x) {
    const auto& [depth, height, width] = tracks_;
    const Track::Reach z = depth.reach(step_[0]);
    const Track::Reach y = height.reach(step_[1]);
    taps.clear();
    origin = 0;
    adjacent = width.dilation == 1 ? x.count : 1;
    for (ptrdiff_t i = 0; i < z.count; ++i) {
      for (ptrdiff_t j = 0; j < y.count; ++j) {
        const int64_t plane = image_ * depth.size + z.place + i * depth.dilation;
        const int64_t row = plane * height.size + y.place + j * height.dilation;
        const int64_t tap_row = (z.first_tap + i) * height.taps + y.first_tap + j;
        for (ptrdiff_t k = 0; k < x.count; ++k) {
          // Only pooling, which has no use for the index, can have a window too large for it.
          const uint64_t index = static_cast<uint64_t>(tap_row) * width.taps + x.first_tap + k;
          const int64_t pixel = row * width.size + x.place + k * width.dilation;
          taps.push_back({.pixel = static_cast<ptrdiff_t>(pixel), .index = static_cast<ptrdiff_t>(index)});
        }
      }
    }
  }

  std::array<Track, 3> tracks_;
  std::array<int64_t, 3> step_{};
  int64_t image_ = 0;
  Track::Reach last_{};  // Of the step before, along the width.
};

// How many rows of `length` floats to multiply at once: enough to pay for packing the weights, few enough to be cached.
ptrdiff_t rows_per_tile(int64_t rows, int64_t length) {
  constexpr int64_t kCachedFloats = 128 << 10;
  constexpr int64_t kMostFloats = 4 << 20;
  constexpr int64_t kFewestRows = 256;
  const int64_t floats = std::clamp(kFewestRows * length, kCachedFloats, kMostFloats);
  const int64_t most = std::max<int64_t>(floats / std::max<int64_t>(length, 1), 1);
  const int64_t tiles = (rows + most - 1) / most;
  return static_cast<ptrdiff_t>((rows + tiles - 1) / tiles);
}

bool is_pointwise(const Sliding& sliding) {
  return std::ranges::all_of(sliding.tracks, [](const Track& track) {
    return track.taps == 1 && track.steps == track.size && track.padding == 0;
  });
}

// Writes one step's row: `length` channels of each pixel under the window, and zeros for the padding.
void im2col(const Walk& walk, const float* image, ptrdiff_t channels, ptrdiff_t length, ptrdiff_t taps, float* row) {
  if (std::ssize(walk.taps) < taps) std::fill_n(row, taps * length, 0.0F);
  const ptrdiff_t together = length == channels ? walk.adjacent : 1;
  for (size_t next = 0; next < walk.taps.size(); next += together) {
    const Tap& tap = walk.taps[next];
    const float* from = image + (walk.origin + tap.pixel) * channels;
    float* to = row + tap.index * length;
    for_lanes(together * length, [=]<class V>(ptrdiff_t i) { store(to + i, load<V>(from + i)); });
  }
}

// Reduces the pixels under the window channel by channel, sixteen at a time while there are that many:
//
//   total = start(0, channel);  for each tap, total = step(total, x, tap, channel);  out = finish(total)
template <class Start, class Step, class Finish>
[[gnu::always_inline]] inline void combine(const Walk& walk, const float* image, ptrdiff_t channels, float* out,
                                           Start start, Step step, Finish finish) {
  const std::span<const Tap> taps = walk.taps;
  const ptrdiff_t origin = walk.origin;
  const auto block = [&]<class V, int kCount> [[gnu::always_inline]] (ptrdiff_t first) {
    V totals[kCount];
#pragma unroll
    for (int i = 0; i < kCount; ++i) totals[i] = start(V{}, first + i * kLanes);
    for (const Tap& tap : taps) {
      const float* pixel = image + (origin + tap.pixel) * channels + first;
#pragma unroll
      for (int i = 0; i < kCount; ++i)
        totals[i] = step(totals[i], load<V>(pixel + i * kLanes), tap.index, first + i * kLanes);
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) store(out + first + i * kLanes, finish(totals[i]));
  };
  ptrdiff_t channel = 0;
  for (; channel + 4 * kLanes <= channels; channel += 4 * kLanes) block.template operator()<Floats, 4>(channel);
  for (; channel + kLanes <= channels; channel += kLanes) block.template operator()<Floats, 1>(channel);
  for (; channel < channels; ++channel) block.template operator()<float, 1>(channel);
}

}  // namespace

void convolve(const Sliding& sliding, const float* image, const Filter& filter, int64_t groups, float* out) {
  const auto channels = static_cast<ptrdiff_t>(sliding.channels);
  const auto inputs = static_cast<ptrdiff_t>(channels / groups);
  const auto outputs = static_cast<ptrdiff_t>(filter.outputs / groups);
  const auto taps = static_cast<ptrdiff_t>(inputs == 0 ? 0 : sliding.taps());
  const auto steps = static_cast<ptrdiff_t>(sliding.steps());
  const auto stride = static_cast<ptrdiff_t>(filter.outputs);
  const ptrdiff_t depth = taps * inputs;
  // The image of a 1 x 1 convolution is the matrix already.
  const bool direct = (groups == 1 && is_pointwise(sliding)) || depth == 0;
  const ptrdiff_t tile = rows_per_tile(steps, depth + outputs);
  const auto patches = std::make_unique_for_overwrite<float[]>(direct ? 0 : tile * depth);
  for (ptrdiff_t group = 0; group < groups; ++group) {
    Walk walk(sliding);
    const float* bias = filter.bias ? filter.bias + group * outputs : nullptr;
    for (ptrdiff_t first = 0; first < steps; first += tile) {
      const ptrdiff_t rows = std::min(tile, steps - first);
      for (ptrdiff_t row = 0; row < rows && !direct; ++row) {
        walk.advance();
        im2col(walk, image + group * inputs, channels, inputs, taps, &patches[row * depth]);
      }
      const float* left = direct ? image + first * depth : patches.get();
      const float* weights = filter.weights + group * outputs * depth;
      multiply({.rows = rows, .columns = outputs, .depth = depth, .bias = bias, .clamp = filter.clamp}, left, weights,
               out + first * stride + group * outputs, stride);
    }
  }
}

// The product comes first, and gives a whole window for each pixel of `image`. These are then added up (col2im).
void convolve_transposed(const Sliding& sliding, const float* image, int64_t inputs, const Filter& filter, float* out) {
  const auto outputs = static_cast<ptrdiff_t>(filter.outputs);
  const auto depth = static_cast<ptrdiff_t>(inputs);
  const auto steps = static_cast<ptrdiff_t>(depth == 0 ? 0 : sliding.steps());
  const auto& [z, y, x] = sliding.tracks;
  const auto count = static_cast<ptrdiff_t>(sliding.batch * z.size * y.size * x.size * outputs);
  for (ptrdiff_t i = 0; i < count; i += outputs) {
    if (filter.bias)
      std::copy_n(filter.bias, outputs, out + i);
    else
      std::fill_n(out + i, outputs, 0.0F);
  }
  const auto width = static_cast<ptrdiff_t>(steps == 0 ? 0 : sliding.taps() * outputs);
  const ptrdiff_t tile = steps == 0 ? 0 : rows_per_tile(steps, width);
  const auto patches = std::make_unique_for_overwrite<float[]>(tile * width);
  Walk walk(sliding);
  for (ptrdiff_t first = 0; first < steps; first += tile) {
    const ptrdiff_t rows = std::min(tile, steps - first);
    multiply({.rows = rows, .columns = width, .depth = depth}, image + first * depth, filter.weights, patches.get());
    for (ptrdiff_t row = 0; row < rows; ++row) {
      walk.advance();
      for (const Tap& tap : walk.taps) {
        const float* from = &patches[row * width + tap.index * outputs];
        float* to = out + (walk.origin + tap.pixel) * outputs;
        for_lanes(outputs, [=]<class V>(ptrdiff_t i) { store(to + i, load<V>(to + i) + load<V>(from + i)); });
      }
    }
  }
  map_clamp(out, out, count, filter.clamp);
}

void convolve_depthwise(const Sliding& sliding, const float* image, const Filter& filter, float* out) {
  const auto channels = static_cast<ptrdiff_t>(sliding.channels);
  const float* weights = filter.weights;
  const float* bias = filter.bias;
  const Clamp clamp = filter.clamp;
  Walk walk(sliding);
  for (int64_t left = sliding.steps(); left > 0; --left, out += channels) {
    walk.advance();
    combine(
        walk, image, channels, out,
        [=]<class V>(V zero, ptrdiff_t channel) { return bias ? load<V>(bias + channel) : zero; },
        [=]<class V>(V total, V x, ptrdiff_t tap, ptrdiff_t channel) {
          return total + x * load<V>(weights + tap * channels + channel);
        },
        clamp);
  }
}

void pool(const Sliding& sliding, const float* image, Pooling pooling, float* out) {
  const auto channels = static_cast<ptrdiff_t>(sliding.channels);
  Walk walk(sliding);
  for (int64_t left = sliding.steps(); left > 0; --left, out += channels) {
    walk.advance();
    if (pooling == Pooling::Max) {
      const auto lowest = []<class V>(V, ptrdiff_t) { return splat<V>(Clamp().low); };
      const auto keep_larger = [](auto best, auto x, ptrdiff_t, ptrdiff_t) { return larger(best, x); };
      combine(walk, image, channels, out, lowest, keep_larger, [](auto best) { return best; });
    } else {
      const auto count = static_cast<float>(walk.taps.size());
      const auto from_zero = [](auto zero, ptrdiff_t) { return zero; };
      const auto add = [](auto total, auto x, ptrdiff_t, ptrdiff_t) { return total + x; };
      combine(walk, image, channels, out, from_zero, add, [=](auto total) { return total / count; });
    }
  }
}

}  // namespace circlet
