// One loop for transposing, slicing, reversing and broadcasting.
#pragma once

#include <cstddef>

#include "kernels/dims.h"

namespace circlet {

// For every index i within `dims`: to[i . to_strides] = from[i . from_strides]. Strides count elements of `width`
// bytes; those of `from` may be zero or negative.
void strided_copy(const std::byte* from, const Dims& from_strides, std::byte* to, const Dims& to_strides,
                  const Dims& dims, size_t width);

inline void strided_copy(const std::byte* from, const Dims& from_strides, std::byte* to, const Dims& dims,
                         size_t width) {
  strided_copy(from, from_strides, to, strides_of(dims), dims, width);
}

}  // namespace circlet
