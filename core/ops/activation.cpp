#include "ops/activation.h"

#include <cmath>

#include "kernels/vector_math.h"

namespace circlet::ops {

Clamp clamp_of(Activation activation) {
  switch (activation) {
    case Activation::RELU:
      return {.low = 0};
    case Activation::RELU_N1_TO_1:
      return {.low = -1, .high = 1};
    case Activation::RELU6:
      return {.low = 0, .high = 6};
    default:
      return {};
  }
}

bool is_clamp(Activation activation) { return activation >= Activation::NONE && activation <= Activation::RELU6; }

void activate(float* values, int64_t count, Activation activation) {
  if (activation == Activation::TANH)
    map_floats<MapKind::Tanh>(values, values, static_cast<ptrdiff_t>(count));
  else if (!is_clamp(activation))
    unsupported("cannot run the fused activation ", static_cast<int>(activation));
  else if (activation != Activation::NONE)
    map_clamp(values, values, static_cast<ptrdiff_t>(count), clamp_of(activation));
}

Array activated(Array array, Activation activation) {
  if (activation == Activation::NONE) return array;
  if (array.dtype() == DType::FLOAT32) {
    activate(array.data<float>(), array.count(), activation);
    return array;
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
