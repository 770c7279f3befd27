#include "ir/constants/product.h"

#include "kernels/loops.h"

namespace circlet {
namespace {

Array streamed_product(std::span<const Constant> operands) {
  const Constant transposed = operands[0].transposed({1, 0});
  const bool is_by_columns = !transposed.is_view();
  const Constant& stored = is_by_columns ? transposed : operands[0];
  const std::vector<float> factors = operands[1].to_vector<float>();
  std::vector<float> sums(operands[2].count());

  // A part of a rearranged matrix may take a pass over all of it.
  const int64_t part_elements = stored.range() ? 1 << 16 : 1 << 21;
  const int64_t rows = stored.dims()[0];
  const auto length = static_cast<ptrdiff_t>(stored.dims()[1]);
  const int64_t together =
      std::clamp<int64_t>(part_elements / std::max<ptrdiff_t>(length, 1), 1, std::max<int64_t>(rows, 1));
  Array part(DType::FLOAT32, {together, length});
  const float* weights = part.data<float>();
  for (int64_t first = 0; first < rows; first += together) {
    const auto count = static_cast<ptrdiff_t>(std::min(together, rows - first));
    stored.read(first * length * sizeof(float), part.bytes().first(count * length * sizeof(float)));
    if (!is_by_columns) portable_loops().add_dot_products(factors.data(), weights, length, count, &sums[first]);
    for (ptrdiff_t row = 0; is_by_columns && row < count; ++row) {
      const float factor = factors[first + row];
      for (ptrdiff_t i = 0; i < length; ++i) sums[i] += factor * weights[row * length + i];
    }
  }
  std::ranges::transform(sums, operands[2].to_vector<float>(), sums.begin(), std::plus());
  return Array::of(sums);
}

}  // namespace

Constant matrix_times_vector(const Constant& matrix, const Constant& vector, const Constant& offsets) {
  return Constant::summary(DType::FLOAT32, {matrix.dims()[0]}, {matrix, vector, offsets}, streamed_product);
}

}  // namespace circlet
