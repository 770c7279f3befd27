// What gathering and scattering share.
#pragma once

#include "ir/constants/array.h"
#include "ir/type.h"

namespace circlet::ops {

Shape joined(std::initializer_list<std::span<const Size>> parts);

// How many axes one index names: the last size of `indices`. Throws UnknownRank if that is open.
int64_t index_depth(const Shape& indices, int64_t rank);

// The positions among the leading axes of `dims` that `rows` indices of `depth` numbers name. Throws if one is outside.
Dims flat_indices(const Array& indices, int64_t rows, int64_t depth, const Dims& dims);
// The same, with the depth along the last axis of `indices`.
Dims flat_indices(const Array& indices, const Dims& dims);

}  // namespace circlet::ops
