// How large the integers in a tensor can be, as far as the nodes before it tell.
#pragma once

#include "ir/graph.h"

namespace circlet::targets {

// The greatest magnitude of an element. For a float tensor it is infinite, unless all elements are whole numbers.
double magnitude_bound(Value x);

// Up to here, float32 holds every integer.
constexpr double kExactInFloat = 1 << 24;

}  // namespace circlet::targets
