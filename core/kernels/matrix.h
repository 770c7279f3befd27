// A single product of row-major floats. For weights that serve again, see convolution.h.
#pragma once

#include <cstddef>

namespace circlet {

struct Product {
  ptrdiff_t rows, columns, depth;
  // Whether the right matrix is stored as [columns, depth], as weights are, and not as [depth, columns].
  bool right_transposed = true;
  const float* bias = nullptr;  // One for each column, and only beside a transposed matrix.
};

// out = left * right + bias
void multiply(const Product& product, const float* left, const float* right, float* out);

}  // namespace circlet
