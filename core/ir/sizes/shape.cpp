#include "ir/sizes/shape.h"

#include <algorithm>

namespace circlet {

Dims to_dims(const Shape& shape) {
  Dims dims;
  dims.reserve(shape.size());
  for (const Size& size : shape) dims.push_back(size.value());
  return dims;
}

bool is_fixed(const Shape& shape) { return std::ranges::all_of(shape, &Size::is_constant); }

bool is_known(const Shape& shape) { return std::ranges::all_of(shape, &Size::is_known); }

bool can_have_dims(const Shape& shape, const Dims& dims) {
  return std::ranges::equal(shape, dims,
                            [](const Size& size, int64_t given) { return !size.is_constant() || size == given; });
}

Size product(std::span<const Size> sizes) {
  // Numbers multiply much faster than expressions.
  Size fixed = 1;
  Size open = 1;
  for (const Size& size : sizes) {
    Size& factor = size.is_constant() ? fixed : open;
    factor = factor * size;
  }
  return open * fixed;
}

Shape unknown_shape(int64_t rank) {
  Shape shape(rank);
  for (Size& size : shape) size = Size::unknown();
  return shape;
}

Shape sizes_between(const Shape& shape, int64_t first, int64_t last) {
  if (first < 0 || first > last || last > std::ssize(shape)) fail("the shape ", shape, " has too few axes");
  return {shape.begin() + first, shape.begin() + last};
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace circlet
