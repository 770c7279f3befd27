// A convolution or a matrix product, with its weights packed once for any number of runs.
//
// Each step of the window is a row of a matrix product, but no such row is ever copied out. In an image with its
// padding put in, the lines under the window lie at the same offsets from every step's first pixel, so a row is a list
// of runs.
#pragma once

#include <optional>

#include "kernels/panels.h"
#include "kernels/sliding.h"

namespace circlet {

// A matrix as an image of one line, with a pixel for each row.
inline Sliding rows_as_image(int64_t rows, int64_t depth) {
  return {.batch = 1, .tracks = {Track(), Track(), Track{.size = rows, .steps = rows}}, .channels = depth};
}

// Of a layer whose data, weights and result all have 8 bits.
struct ByteLayer {
  ByteForm data;
  ByteResult result;
  bool weights_fit_bytes;  // Less their zero points, they lie within int8.
};

class Convolution {
 public:
  Convolution(const Sliding& sliding, int64_t outputs, int64_t groups = 1, Clamp clamp = {},
              const std::optional<ByteLayer>& bytes = std::nullopt);

  // `count` filters of [taps, channels / groups], and their biases, which may be null.
  void set_filters(ptrdiff_t first, ptrdiff_t count, const float* weights, const float* biases);
  // The same less their zero points, with what becomes of each one's sums.
  void set_filters(ptrdiff_t first, ptrdiff_t count, const int16_t* weights, const int32_t* biases,
                   const FixedFactor* factors);
  // For one group of floats without a bias: all filters, as the columns of a matrix.
  void set_matrix(const float* weights) { groups_[0].set_rows(weights); }

  void operator()(const void* image, void* out) const;

 private:
  Buffer staged(const std::byte* image) const;
  void list_rows(ptrdiff_t first, std::span<ptrdiff_t> starts) const;

  Sliding sliding_;
  ptrdiff_t group_outputs_;
  Clamp clamp_;
  std::optional<ByteLayer> bytes_;
  Words words_;
  ptrdiff_t element_bytes_;  // In the staged image.
  // Of that image: its depth, height and width, and the bytes from one to the next along each.
  std::array<ptrdiff_t, 3> sizes_{}, strides_{};
  bool is_staged_;
  std::vector<ptrdiff_t> runs_;
  ptrdiff_t run_length_, run_words_;
  std::vector<Panels> groups_;
};

}  // namespace circlet
