#include "kernels/dims.h"

#include <algorithm>
#include <numeric>

#include "support/error.h"
#include "support/limits.h"

namespace circlet {

int64_t element_count(std::span<const int64_t> dims) {
  // Zeros are left out of the limit's test, so that no stride of an empty tensor can overflow either.
  int64_t count = 1;
  for (const int64_t size : dims) {
    if (size < 0) fail("the shape [", join(dims), "] is negative");
    const bool overflows = __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count);
    if (overflows || count > limits::kElements) fail("the shape [", join(dims), "] is too large");
  }
  return std::ranges::contains(dims, 0) ? 0 : count;
}

Dims strides_of(std::span<const int64_t> dims) {
  Dims strides(dims.size(), 1);
  for (ptrdiff_t axis = std::ssize(dims) - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * dims[axis];
  return strides;
}

Dims broadcast_strides(std::span<const int64_t> dims, size_t rank) {
  Dims strides = strides_of(dims);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - dims.size(), 0);
  return strides;
}

int64_t normalized_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) fail("axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

Permutation identity_permutation(int64_t rank) {
  Permutation result(rank);
  std::iota(result.begin(), result.end(), 0);
  return result;
}

bool is_permutation(const Permutation& permutation) {
  return std::ranges::is_permutation(permutation, identity_permutation(std::ssize(permutation)));
}

bool is_identity(const Permutation& permutation) { return std::ranges::is_sorted(permutation); }

Permutation inverse(const Permutation& permutation) {
  Permutation result(permutation.size());
  for (int64_t axis = 0; axis < std::ssize(permutation); ++axis) result.at(permutation[axis]) = axis;
  return result;
}

}  // namespace circlet
