#include "ops/families/indices.h"

#include "ops/kernel_call.h"

namespace circlet::ops {

Shape joined(std::initializer_list<std::span<const Size>> parts) {
  Shape shape;
  for (const std::span<const Size> part : parts) shape.insert(shape.end(), part.begin(), part.end());
  return shape;
}

int64_t index_depth(const Shape& indices, int64_t rank) {
  if (!indices.back().is_constant()) throw UnknownRank();
  const int64_t depth = indices.back().value();
  if (depth > rank) fail("its indices name ", depth, " axes of a tensor of rank ", rank);
  return depth;
}

Dims flat_indices(const Array& indices, int64_t rows, int64_t depth, const Dims& dims) {
  const Dims coordinates = indices.to_vector<int64_t>();
  Array flat = zeros(DType::INT64, {rows});
  for (int64_t row = 0; row < rows; ++row) {
    int64_t& position = flat.data<int64_t>()[row];
    for (int64_t i = 0; i < depth; ++i)
      position = position * dims[i] + checked_index(coordinates[row * depth + i], dims[i]);
  }
  return flat.to_vector<int64_t>();
}

Dims flat_indices(const Array& indices, const Dims& dims) {
  return flat_indices(indices, element_count(std::span(indices.dims()).first(indices.rank() - 1)),
                      indices.dims().back(), dims);
}

}  // namespace circlet::ops
