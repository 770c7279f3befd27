// Functions of float arrays. `from` and `to` may be the same array.
#pragma once

#include "kernels/loops.h"

namespace circlet {

template <MapKind kKind>
void map_floats(const float* from, float* to, ptrdiff_t count) {
  loops().map(kKind)(from, to, count);
}
inline void map_clamp(const float* from, float* to, ptrdiff_t count, Clamp clamp) {
  loops().clamp(from, to, count, clamp);
}

// Accurate for millions of terms.
inline float sum_of(const float* values, ptrdiff_t count) { return loops().sum(values, count); }
inline float largest_of(const float* values, ptrdiff_t count) { return loops().largest(values, count); }
// exp(beta * x), scaled to a sum of 1.
inline void softmax(const float* from, float* to, ptrdiff_t count, float beta) {
  loops().softmax(from, to, count, beta);
}

}  // namespace circlet
