// Convolution and pooling: windows that slide over images of [batch, depth, height, width, channels]. A plain
// image has depth 1.
//
// A *step* is one position of the window, and gives one pixel of the result. A *tap* is one element of the window. With
// 3 taps and a padding of 1, step 0 has tap 0 in the padding, and taps 1 and 2 on the pixels 0 and 1.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/simd.h"

namespace circlet {

// A window's way along one axis. Step `i` reads the places `i * stride + tap * dilation - padding` within `size`.
struct Track {
  int64_t size = 1, steps = 1, taps = 1, stride = 1, dilation = 1, padding = 0;

  // The taps of one step that lie on the image, and not in the padding.
  struct Reach {
    ptrdiff_t first_tap, count;
    ptrdiff_t place;  // Of the first tap.
  };
  Reach reach(int64_t step) const {
    const int64_t origin = step * stride - padding;
    const int64_t first = origin >= 0 ? 0 : (dilation - 1 - origin) / dilation;
    const int64_t end = origin + (taps - 1) * dilation < size ? taps : (size - origin + dilation - 1) / dilation;
    if (end <= first) return {};
    return {.first_tap = static_cast<ptrdiff_t>(first),
            .count = static_cast<ptrdiff_t>(end - first),
            .place = static_cast<ptrdiff_t>(origin + first * dilation)};
  }
};

struct Sliding {
  int64_t batch;
  std::array<Track, 3> tracks;  // Depth, height and width.
  int64_t channels;

  int64_t taps() const { return tracks[0].taps * tracks[1].taps * tracks[2].taps; }
  int64_t steps() const { return batch * tracks[0].steps * tracks[1].steps * tracks[2].steps; }
};

struct Filter {
  const float* weights;
  int64_t outputs;
  const float* bias;  // May be null.
  Clamp clamp;
};

// The adjoint of a convolution: `sliding` runs over `out`, and `image` has a pixel of `inputs` channels for each step.
// The weights are [taps, outputs, inputs].
void convolve_transposed(const Sliding& sliding, const float* image, int64_t inputs, const Filter& filter, float* out);

}  // namespace circlet
