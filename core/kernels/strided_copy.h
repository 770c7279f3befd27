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

// For [rows, columns] of 32-bit words. The strides between rows are in bytes.
void transpose_matrix(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, ptrdiff_t rows,
                      ptrdiff_t columns);

}  // namespace circlet
