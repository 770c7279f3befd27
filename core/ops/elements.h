// Arithmetic on the elements of small tensors, as sizes. It is what resolves a Shape, Gather, Mul, Concat chain
// without a run. A float tensor takes part while its elements are whole, or while they are a few steps away from whole
// ones by way of powers of two, where floating point is exact: floor(height * 0.5) is height // 2.
#pragma once

#include "ops/kernel_call.h"

namespace circlet::ops {

// Whether a tensor of this type may have elements.
bool is_trackable(const Type& type);
// Whether the element type holds the value without wrapping or rounding.
bool can_hold(DType dtype, const Size& element);
// These may be weights, so they are read only to be combined with elements that are known.
inline bool is_float_constant(Value x) { return x.constant() && is_float(x.dtype()); }

// The ElementRule of every elementwise operator.
std::optional<Shape> elementwise_elements(const KernelCall& op);

}  // namespace circlet::ops
