// Functions of float arrays. `from` and `to` may be the same array.
#pragma once

#include "kernels/simd.h"

namespace circlet {

void map_clamp(const float* from, float* to, ptrdiff_t count, Clamp clamp);
void map_exp(const float* from, float* to, ptrdiff_t count);
void map_tanh(const float* from, float* to, ptrdiff_t count);
void map_logistic(const float* from, float* to, ptrdiff_t count);
void map_erf(const float* from, float* to, ptrdiff_t count);
void map_gelu(const float* from, float* to, ptrdiff_t count);
void map_tanh_gelu(const float* from, float* to, ptrdiff_t count);
void map_hard_swish(const float* from, float* to, ptrdiff_t count);

// Accurate for millions of terms.
float sum_of(const float* values, ptrdiff_t count);
float largest_of(const float* values, ptrdiff_t count);
// exp(beta * x), scaled to a sum of 1.
void softmax(const float* from, float* to, ptrdiff_t count, float beta);

}  // namespace circlet
