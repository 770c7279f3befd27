// A tensor's sizes. A size is *fixed* if it is a number, and *known* if it follows from the input's symbols.
#pragma once

#include "ir/sizes/size.h"
#include "kernels/dims.h"
#include "support/error.h"

namespace circlet {

using Shape = std::vector<Size>;

inline Shape to_shape(const Dims& dims) { return {dims.begin(), dims.end()}; }
// Throws Unsupported unless is_fixed().
Dims to_dims(const Shape& shape);
bool is_fixed(const Shape& shape);
bool is_known(const Shape& shape);
// Whether the rank and the fixed sizes agree.
bool can_have_dims(const Shape& shape, const Dims& dims);
Size product(std::span<const Size> sizes);
// The axes from `first` up to, but not including, `last`.
Shape sizes_between(const Shape& shape, int64_t first, int64_t last);
Shape joined(Shape first, const Shape& second);
// A fresh unknown for each axis.
Shape unknown_shape(int64_t rank);

}  // namespace circlet
