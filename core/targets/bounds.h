// Which whole numbers a tensor can hold, as far as the nodes before it tell.
#pragma once

#include "ir/graph.h"

namespace circlet::targets {

// Up to here, float32 holds every integer.
constexpr int64_t kExactInFloat = 1 << 24;

// Whether all its elements are whole numbers within the interval. It may be a float tensor.
bool is_whole_within(Value x, Interval allowed);
// The whole numbers that the type holds without a gap.
Interval exact_range(DType dtype);

}  // namespace circlet::targets
