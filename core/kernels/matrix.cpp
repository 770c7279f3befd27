#include "kernels/matrix.h"

#include <algorithm>

#include "kernels/convolution.h"
#include "kernels/parallel.h"

namespace circlet {
namespace {

// So few rows would not pay for packing the right matrix.
void multiply_by_dots(const Product& product, const float* left, const float* right, float* out) {
  const auto& [rows, columns, depth, right_transposed, bias] = product;
  parallel_for(columns, static_cast<double>(rows * depth) / 8, [&](ptrdiff_t begin, ptrdiff_t end) {
    for (ptrdiff_t row = 0; row < rows; ++row) {
      float* to = out + row * columns + begin;
      if (bias)
        std::copy(bias + begin, bias + end, to);
      else
        std::fill_n(to, end - begin, 0.0F);
      loops().add_dot_products(left + row * depth, right + begin * depth, depth, end - begin, to);
    }
  });
}

}  // namespace

void multiply(const Product& product, const float* left, const float* right, float* out) {
  constexpr ptrdiff_t kFewRows = 4;
  if (product.right_transposed && product.rows < kFewRows) {
    multiply_by_dots(product, left, right, out);
    return;
  }
  Convolution layer(rows_as_image(product.rows, product.depth), product.columns);
  if (product.right_transposed)
    layer.set_filters(0, product.columns, right, product.bias);
  else
    layer.set_matrix(right);
  layer(left, out);
}

}  // namespace circlet
