// Concrete sizes, strides and axis orders.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace circlet {

using Dims = std::vector<int64_t>;
// Axis i of the result is axis permutation[i] of the operand, as in TRANSPOSE.
using Permutation = std::vector<int64_t>;

// Throws if a size is negative or the product is beyond limits::kElements.
int64_t element_count(std::span<const int64_t> dims);
// Row-major, in elements.
Dims strides_of(std::span<const int64_t> dims);
// The strides with which `dims` is read when broadcast to rank `rank`: 0 along every axis that repeats.
Dims broadcast_strides(std::span<const int64_t> dims, size_t rank);

// Resolves a negative axis. Throws if it is out of range.
int64_t normalized_axis(int64_t axis, int64_t rank);

Permutation identity_permutation(int64_t rank);
bool is_permutation(const Permutation& permutation);
bool is_identity(const Permutation& permutation);
Permutation inverse(const Permutation& permutation);

template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Permutation& permutation) {
  std::vector<T> result;
  result.reserve(permutation.size());
  for (const int64_t axis : permutation) result.push_back(items.at(axis));
  return result;
}

// Transposing by `first` and then by `second`.
inline Permutation compose(const Permutation& first, const Permutation& second) { return permuted(first, second); }

}  // namespace circlet
