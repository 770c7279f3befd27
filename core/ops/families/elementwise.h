// What the elementwise families share.
#pragma once

#include "kernels/broadcast.h"
#include "ops/elements.h"
#include "ops/entry.h"

namespace circlet::ops {

// The operands have one element type, and broadcast to the result's shape.
void broadcast_shape(ShapeCall& op);

// Runs `loop` on two arrays of one type that broadcast to `dims`.
Array paired(PairLoop loop, const Array& a, const Array& b, DType result, const Dims& dims);

// Completes the entry of an operator whose inputs are all data, and broadcast against each other.
inline Entry elementwise(Entry entry) {
  entry.elements = elementwise_elements;
  entry.data_inputs = kAllInputs;
  entry.layout = {.roles = {Data}, .effect = AxisEffect::Elementwise};
  return entry;
}

}  // namespace circlet::ops
