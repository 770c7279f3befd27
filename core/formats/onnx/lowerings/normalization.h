// What ONNX's normalizations share with those of com.microsoft.
#pragma once

#include "formats/onnx/lowering.h"

namespace circlet::onnx {

struct Standardized {
  Value result, mean, inverse_deviation;
};

// (x - mean) / sqrt(variance + epsilon) over `axes`.
Standardized standardize(Value x, const Dims& axes, float epsilon);
// x / sqrt(mean(x * x) + epsilon) over `axes`. There is no mean.
Standardized divide_by_rms(Value x, const Dims& axes, float epsilon);

inline Value with_bias(Value x, Value bias) { return bias ? x + bias : x; }

}  // namespace circlet::onnx
