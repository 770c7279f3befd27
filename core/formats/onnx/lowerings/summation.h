// Sums and means that stay accurate over many elements.
//
// Runtimes add one element after another in float32, so the error grows with the count: an instance norm over
// 1080 x 1920 pixels is off in the fourth digit. Adding up each row first, and then the rows, keeps every sum short.
#pragma once

#include "formats/onnx/lowering.h"

namespace circlet::onnx {

// Whether one sum of this many floats would lose accuracy. An open size counts as that of a large image.
bool is_long_sum(const Size& count);

// reduce(), in stages if it is a long SUM or MEAN of floats.
Value reduce_accurately(Op op, Value x, const Dims& axes, bool keep_dims);

}  // namespace circlet::onnx
