// The distribution of a tensor's values, from which the range with the least squared error can be found.
//
// Its bins are those of a float with 4 bits of mantissa. So they are as fine near 0.001 as near 1000, and no first pass
// is needed to place them.
#pragma once

#include <span>
#include <vector>

#include "kernels/simd.h"
#include "quantize/parcel.h"
#include "quantize/range.h"

namespace circlet::quantize {

class Histogram {
 public:
  // It leaves out what only stands for infinity. Of a large tensor it counts a part, and all large values.
  void add(std::span<const float> values);
  void add(const Histogram& other);
  void carry_in(Parcel& parcel) { parcel.carry(counts_, extremes_, depths_, heights_); }

  Range extremes() const { return extremes_; }
  // For 8 bits, and for samples that have not been seen. Values beyond `limits` count as if they were at them.
  // `caution` is the share of their likely excess over the seen ones that is allowed for.
  Range least_error_range(Clamp limits, float caution) const;

 private:
  void count(float value, float weight);

  std::vector<float> counts_;
  Range extremes_;
  std::vector<float> depths_, heights_;  // How far each sample has reached below 0, and above.
};

}  // namespace circlet::quantize
