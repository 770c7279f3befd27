// What the elementwise families share.
#pragma once

#include "ops/elements.h"
#include "ops/entry.h"

namespace circlet::ops {

// The operands have one element type, and broadcast to the result's shape.
void broadcast_shape(Inference& op);

inline Entry elementwise(Key key, void (*shape)(Inference&), Evaluator evaluator, Positions data = kAllInputs) {
  return {key, shape, evaluator, {.roles = {Data}, .elementwise = true}, elementwise_elements, data};
}

}  // namespace circlet::ops
