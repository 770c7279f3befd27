// Convolutions, pools and matrix products on operands other than a node's own, such as dequantized ones. Operands and
// results are in ONNX's layout; strides, padding and the like come from the node's attributes.
#pragma once

#include "formats/onnx/lowering.h"

namespace circlet::onnx {

// An empty `bias` stands for zeros.
Value convolve(Lowering& g, Value x, Value filter, Value bias);
Value convolve_transposed(Lowering& g, Value x, Value filter, Value bias);
Value max_pool(Lowering& g, Value x);
Value average_pool(Lowering& g, Value x);
// As NumPy's matmul. A matrix of weights on the right gives a FULLY_CONNECTED.
Value matmul(Value a, Value b);

}  // namespace circlet::onnx
