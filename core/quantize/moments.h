// The mean and the covariance of what a layer's weights are multiplied with. rounding.h needs them.
//
// A *feature* is one input channel at one tap, numbered channel by channel. Only blocks along the diagonal of the
// covariance are kept, which bounds the memory and the time.
#pragma once

#include <random>

#include "quantize/layer_shape.h"
#include "quantize/parcel.h"

namespace circlet::quantize {

class Moments {
 public:
  // No block crosses from one group to the next.
  struct Block {
    ptrdiff_t first, length;
    std::vector<float> products;
  };

  Moments(const Node& layer, ptrdiff_t longest_block);
  // Takes at most `rows` of the layer's positions, at random.
  void add(const Node& layer, const Array& data, ptrdiff_t rows, std::minstd_rand& random);
  void add(const Moments& other);
  void carry_in(Parcel& parcel);

  int64_t rows() const { return rows_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  double mean(ptrdiff_t feature) const { return shifts_[feature] + sums_[feature] / static_cast<double>(rows_); }
  // Between two features of the block, counted from its first.
  double covariance(const Block& block, ptrdiff_t i, ptrdiff_t j) const;

 private:
  std::vector<Block> blocks_;
  // Near the means. They are taken off first, so that float32 products lose nothing to a large mean.
  std::vector<float> shifts_;
  std::vector<double> sums_;
  int64_t rows_ = 0;
};

// The features that one row of weights has. In a TRANSPOSE_CONV each tap is a row of its own.
inline ptrdiff_t features_per_row(const Node& layer, const LayerShape& shape) {
  return shape.inputs * (layer.op == Op::TRANSPOSE_CONV ? 1 : shape.taps);
}

}  // namespace circlet::quantize
