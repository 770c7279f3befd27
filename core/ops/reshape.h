// RESHAPE's rule for its target, which the readers share.
#pragma once

#include "ir/sizes/conditions.h"

namespace circlet {

// The sizes that a RESHAPE target stands for: solves a -1. A 0 means an empty axis.
Shape resolve_reshape(const Shape& input, Shape target, Conditions& conditions);
// The target with each 0 replaced by the input's size on that axis.
Shape with_copied_sizes(const Shape& input, Shape target);
// The target with -1 for its open size if it has just one, so that it can be stored as a constant.
Shape with_open_size_solved(Shape target);

}  // namespace circlet
