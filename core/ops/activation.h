// Fused activations.
#pragma once

#include <limits>

#include "ir/array.h"

namespace circlet::ops {

struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// The clamp that an activation is; none for TANH and SIGN_BIT, which are something else.
Clamp clamp_of(Activation activation);
bool is_clamp(Activation activation);

void activate(float* values, int64_t count, Activation activation);
// Leaves `array` as it is.
Array activated(const Array& array, Activation activation);

}  // namespace circlet::ops
