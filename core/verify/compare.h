// How far one array is from another.
#pragma once

#include <optional>

#include "ir/constants/array.h"

namespace circlet {

struct Difference {
  // The largest difference as a share of the largest expected magnitude. Infinite if the shapes differ, or if a NaN or
  // an infinity is not matched.
  double error = 0;
  double largest_gap = 0;
  // The least and the greatest finite value that is expected; `low` is the greater if there is none.
  double low = 0, high = 0;
};

// The element types may differ.
Difference compare(const Array& expected, const Array& actual);

// The least and the greatest finite value, if there is one.
std::optional<std::pair<double, double>> finite_range(const Array& array);

}  // namespace circlet
