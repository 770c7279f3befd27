// Broadcasting for binary operators, each of which then needs only a loop over two arrays of equal length.
#pragma once

#include <cstddef>

#include "kernels/dims.h"

namespace circlet {

using PairLoop = void (*)(const void* a, const void* b, void* out, ptrdiff_t count);

struct BroadcastOperand {
  const std::byte* data;
  const Dims& dims;
};

// The operands' elements have `width` bytes, which is 4 or 8, and those of `out` have `out_width`.
void broadcast_pairs(PairLoop loop, BroadcastOperand a, BroadcastOperand b, size_t width, std::byte* out,
                     const Dims& out_dims, size_t out_width);

}  // namespace circlet
