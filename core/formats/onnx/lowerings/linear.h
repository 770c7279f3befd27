// Convolutions, pools and matrix products on operands other than a node's own, such as quantized ones. Operands and
// results are in ONNX's layout; strides, padding and the like come from the node's attributes.
#pragma once

#include "formats/onnx/lowering.h"

namespace circlet::onnx {

// The element type and quantization of a result, where they are not those of the first operand.
using Encoding = std::optional<Type>;

inline Value make_encoded(Operation operation, std::vector<Value> inputs, const Encoding& result) {
  return result ? make(std::move(operation), std::move(inputs), *result)
                : make(std::move(operation), std::move(inputs));
}

// An empty `bias` stands for zeros of the input's type, so quantized operands need one of their own.
Value convolve(Lowering& g, Value x, Value filter, Value bias, const Encoding& result = {});
Value convolve_transposed(Lowering& g, Value x, Value filter, Value bias, const Encoding& result = {});
Value max_pool(Lowering& g, Value x);
Value average_pool(Lowering& g, Value x);
// As NumPy's matmul. A matrix of weights on the right gives a FULLY_CONNECTED.
Value matmul(Value a, Value b, const Encoding& result = {});

}  // namespace circlet::onnx
