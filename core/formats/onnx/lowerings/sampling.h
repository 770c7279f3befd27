// Reading a tensor between its elements. Positions are floats, in elements.
#pragma once

#include "builder/indices.h"
#include "formats/onnx/lowering.h"

namespace circlet::onnx {

// An interpolation filter: a triangle, or Keys' cubic with the coefficient `a`.
struct Kernel {
  bool is_cubic = false;
  double a = -0.75;
  double narrowness = 1;  // Below 1, the filter is that much wider.
};

// A whole position, which may lie outside the tensor, and its share of the result.
struct Tap {
  Value position;
  Value weight;
};

std::vector<Tap> taps_around(Value positions, const Kernel& kernel);

inline Value is_within(Value positions, const Size& size) {
  return logical_and(greater_equal(positions, 0), less_equal(positions, size_like(positions, size - 1)));
}

inline Value clamped(Value positions, const Size& size) { return clip(positions, 0, size_like(positions, size - 1)); }

}  // namespace circlet::onnx
