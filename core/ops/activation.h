// Fused activations.
#pragma once

#include "ir/constants/array.h"
#include "kernels/simd.h"

namespace circlet::ops {

// The clamp that an activation is; none for TANH and SIGN_BIT, which are something else.
Clamp clamp_of(Activation activation);
bool is_clamp(Activation activation);

void activate(float* values, int64_t count, Activation activation);
// Floats are changed in place.
Array activated(Array array, Activation activation);

}  // namespace circlet::ops
