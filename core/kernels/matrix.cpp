#include "kernels/matrix.h"

#include <algorithm>

#include "kernels/eigen.h"
#include "kernels/vector_math.h"

namespace circlet {

void multiply(const Product& product, const float* left, const float* right, float* out, ptrdiff_t out_stride) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto& [rows, columns, depth, right_transposed, bias, clamp] = product;
  for (ptrdiff_t row = 0; row < rows; ++row) {
    if (bias)
      std::copy_n(bias, columns, out + row * out_stride);
    else
      std::fill_n(out + row * out_stride, columns, 0.0F);
  }
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> result(out, rows, columns, Eigen::OuterStride<>(out_stride));
  const Eigen::Map<const Matrix> a(left, rows, depth);
  if (right_transposed)
    result.noalias() += a * Eigen::Map<const Matrix>(right, columns, depth).transpose();
  else
    result.noalias() += a * Eigen::Map<const Matrix>(right, depth, columns);
  if (clamp == Clamp()) return;
  for (ptrdiff_t row = 0; row < rows; ++row) map_clamp(out + row * out_stride, out + row * out_stride, columns, clamp);
}

}  // namespace circlet
