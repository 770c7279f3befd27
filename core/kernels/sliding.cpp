#include "kernels/sliding.h"

#include <memory>

#include "kernels/convolution.h"
#include "kernels/vector_math.h"

namespace circlet {
namespace {

// Adds a step's window of [taps, channels] to the pixels under it.
void add_window(const Sliding& sliding, int64_t step, const float* window, ptrdiff_t channels, float* out) {
  const auto& [depth, height, width] = sliding.tracks;
  const int64_t line = step / width.steps;
  const int64_t plane = line / height.steps;
  const Track::Reach z = depth.reach(plane % depth.steps);
  const Track::Reach y = height.reach(line % height.steps);
  const Track::Reach x = width.reach(step % width.steps);
  for (ptrdiff_t i = 0; i < z.count * y.count; ++i) {
    const int64_t layer = plane / depth.steps * depth.size + z.place + i / y.count * depth.dilation;
    const int64_t row = layer * height.size + y.place + i % y.count * height.dilation;
    const int64_t tap_row = (z.first_tap + i / y.count) * height.taps + y.first_tap + i % y.count;
    for (ptrdiff_t k = 0; k < x.count; ++k) {
      const float* from = window + (tap_row * width.taps + x.first_tap + k) * channels;
      float* to = out + (row * width.size + x.place + k * width.dilation) * channels;
      for_lanes(channels, [=]<class V>(ptrdiff_t j) { store(to + j, load<V>(to + j) + load<V>(from + j)); });
    }
  }
}

}  // namespace

// The product comes first, and gives a whole window for each pixel of `image`. These are then added up (col2im), a
// block of pixels at a time, so that they are still in the cache.
void convolve_transposed(const Sliding& sliding, const float* image, int64_t inputs, const Filter& filter, float* out) {
  const auto outputs = static_cast<ptrdiff_t>(filter.outputs);
  const auto& [z, y, x] = sliding.tracks;
  const auto count = static_cast<ptrdiff_t>(sliding.batch * z.size * y.size * x.size * outputs);
  for (ptrdiff_t i = 0; i < count; i += outputs) {
    if (filter.bias)
      std::copy_n(filter.bias, outputs, out + i);
    else
      std::fill_n(out + i, outputs, 0.0F);
  }
  const int64_t steps = inputs == 0 ? 0 : sliding.steps();
  if (steps > 0) {
    constexpr int64_t kCachedFloats = 128 << 10;
    const auto width = static_cast<ptrdiff_t>(sliding.taps() * outputs);
    const int64_t block = std::min(std::max<int64_t>(kCachedFloats / width, 48), steps);
    Convolution product(rows_as_image(block, inputs), width);
    product.set_filters(0, width, filter.weights, nullptr);
    const auto windows = std::make_unique_for_overwrite<float[]>(block * width);
    for (int64_t next = 0; next < steps;) {
      // The last block overlaps the one before.
      const int64_t first = std::min(next, steps - block);
      product(image + first * inputs, windows.get());
      for (; next < first + block; ++next) add_window(sliding, next, &windows[(next - first) * width], outputs, out);
    }
  }
  map_clamp(out, out, count, filter.clamp);
}

}  // namespace circlet
