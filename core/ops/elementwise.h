// What the elementwise families share.
#pragma once

#include "kernels/broadcast.h"
#include "ops/elements.h"
#include "ops/entry.h"

namespace circlet::ops {

// The operands have one element type, and broadcast to the result's shape.
void broadcast_shape(Inference& op);

// Runs `loop` on two arrays of one type that broadcast to `dims`.
Array paired(PairLoop loop, const Array& a, const Array& b, DType result, const Dims& dims);

inline Entry elementwise(Key key, void (*shape)(Inference&), Evaluator evaluator, Positions data = kAllInputs) {
  return {key, shape, evaluator, {.roles = {Data}, .elementwise = true}, elementwise_elements, data};
}

}  // namespace circlet::ops
