#include "ops/activation.h"

#include <cmath>

#include "ops/evaluation.h"

namespace circlet::ops {

Clamp clamp_of(Activation activation) {
  switch (activation) {
    case Activation::RELU:
      return {.low = 0};
    case Activation::RELU_N1_TO_1:
      return {-1, 1};
    case Activation::RELU6:
      return {0, 6};
    default:
      return {};
  }
}

bool is_clamp(Activation activation) { return activation >= Activation::NONE && activation <= Activation::RELU6; }

void activate(float* values, int64_t count, Activation activation) {
  if (activation == Activation::NONE) return;
  if (activation == Activation::TANH) {
    std::transform(values, values + count, values, [](float x) { return std::tanh(x); });
    return;
  }
  if (!is_clamp(activation)) unsupported("cannot run the fused activation ", static_cast<int>(activation));
  const auto [low, high] = clamp_of(activation);
  std::transform(values, values + count, values, [=](float x) { return std::clamp(x, low, high); });
}

Array activated(const Array& array, Activation activation) {
  if (activation == Activation::NONE) return array;
  if (array.dtype() == DType::FLOAT32) {
    Array result = copy_of(array);
    activate(result.data<float>(), result.count(), activation);
    return result;
  }
  if (!is_clamp(activation)) unsupported("cannot run that fused activation on ", array.dtype());
  const auto [low, high] = clamp_of(activation);
  Dims values = array.to_vector<int64_t>();
  for (int64_t& value : values) {
    value = std::clamp(value, static_cast<int64_t>(low), std::isinf(high) ? INT64_MAX : static_cast<int64_t>(high));
  }
  return Array::of(values, array.dims());
}

}  // namespace circlet::ops
