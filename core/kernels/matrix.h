// Matrix products on row-major floats.
#pragma once

#include "kernels/simd.h"

namespace circlet {

struct Product {
  ptrdiff_t rows, columns, depth;
  // Whether the right matrix is stored as [columns, depth], as weights are, and not as [depth, columns].
  bool right_transposed = true;
  const float* bias = nullptr;  // One for each column.
  Clamp clamp;
};

// out = clamp(left * right + bias). The rows of `out` lie `out_stride` apart.
void multiply(const Product& product, const float* left, const float* right, float* out, ptrdiff_t out_stride);

inline void multiply(const Product& product, const float* left, const float* right, float* out) {
  multiply(product, left, right, out, product.columns);
}

}  // namespace circlet
