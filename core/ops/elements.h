// Arithmetic on the elements of small tensors, as size expressions.
//
// Exporters compute a Reshape's target with operators: Shape gives [1, 3, h, w], Gather takes h, and Mul doubles it.
// Following the elements through them shows that the result is 2 * h, without a run.
//
// A float tensor has elements only if they are whole numbers. On the way to one there may be fractions whose
// denominator is a power of two, since floating point is exact for those: floor(h * 0.5) is h // 2.
#pragma once

#include "ops/kernel_call.h"

namespace circlet::ops {

// Whether a tensor of this type may have elements.
bool is_trackable(const Type& type);
// Whether the element type holds the value without wrapping or rounding.
bool can_hold(DType dtype, const Size& element);
// A float constant may be a weight, which must stay unread. So its elements are asked for last, once those of the
// other operands have turned out to be known.
inline bool is_float_constant(Value x) { return x.constant() && is_float(x.dtype()); }

// The ElementRule of every elementwise operator.
std::optional<Shape> elementwise_elements(const KernelCall& op);

}  // namespace circlet::ops
