// Broadcasting for binary operators, each of which then needs only a loop over two arrays of equal length.
#pragma once

#include <cstddef>
#include <optional>

#include "kernels/dims.h"
#include "kernels/loops.h"

namespace circlet {

using PairLoop = void (*)(const void* a, const void* b, void* out, ptrdiff_t count);

struct BroadcastOperand {
  const std::byte* data;
  const Dims& dims;
};

// The operands' elements have `width` bytes, which is 4 or 8, and those of `out` have `out_width`.
void broadcast_pairs(PairLoop loop, BroadcastOperand a, BroadcastOperand b, size_t width, std::byte* out,
                     const Dims& out_dims, size_t out_width);

// The same for the operators that have loops of their own, worked out once for two shapes.
class Pairing {
 public:
  Pairing(PairKind kind, const Dims& a, const Dims& b, const Dims& out, Clamp clamp,
          std::optional<BytePairing> bytes = {});

  // `out` may be an operand of its own shape.
  void operator()(const std::byte* a, const std::byte* b, std::byte* out) const;

 private:
  PairKind kind_;
  Clamp clamp_;
  std::optional<BytePairing> bytes_;
  Dims dims_;  // At least two: the last are the rows and their length.
  std::array<Dims, 2> strides_;
};

}  // namespace circlet
