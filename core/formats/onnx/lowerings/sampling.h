// Reading a tensor between its elements. Positions are floats, in elements.
//
// Interpolation is a weighted sum of *taps*. Linearly, x at 2.25 is 0.75 * x[2] + 0.25 * x[3], which is two taps. Each
// holds tensors, with an entry for every position that is read, so one GATHER serves a tap.
#pragma once

#include "builder/indices.h"
#include "formats/onnx/lowering.h"

namespace circlet::onnx {

// An interpolation filter: a triangle, or Keys' cubic with the coefficient `a`.
struct Kernel {
  bool is_cubic = false;
  double a = -0.75;
  double narrowness = 1;  // Distances are multiplied by it, so 0.5 makes the filter twice as wide.
};

// A whole position, which may lie outside the tensor, and its share of the result.
struct Tap {
  Value position;
  Value weight;  // Empty for 1.
};

std::vector<Tap> taps_around(Value positions, const Kernel& kernel);

inline Value is_within(Value positions, const Size& size) {
  return logical_and(greater_equal(positions, 0), less_equal(positions, size_like(positions, size - 1)));
}

inline Value clamped(Value positions, const Size& size) { return clip(positions, 0, size_like(positions, size - 1)); }

}  // namespace circlet::onnx
