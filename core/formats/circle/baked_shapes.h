// Operators that hold their result's shape as a constant, which may need resolving or may predate the user's shapes.
#pragma once

#include "formats/import.h"

namespace circlet::circle {

// Brings a RESHAPE to the one form that the core knows: a second input with the target, in which no 0 copies a size.
void settle_reshape(Import& import, Operation& operation, std::vector<Value>& inputs, const DeclaredTensor& result);

// Fits a TRANSPOSE_CONV's output shape to an input that the user has resized.
void settle_transpose_conv(Import& import, const Operation& operation, std::vector<Value>& inputs);

}  // namespace circlet::circle
