// RESHAPE's rule for its target, which the readers share.
#pragma once

#include "ir/conditions.h"

namespace circlet {

// The sizes that a RESHAPE target stands for: solves a -1, and where `zero_copies`, gives a 0 the input's size.
Shape resolve_reshape(const Shape& input, Shape target, bool zero_copies, Conditions& conditions);

}  // namespace circlet
