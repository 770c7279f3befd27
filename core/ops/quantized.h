// LiteRT's integer arithmetic, so that a quantized model gives the same bits here as on a device.
//
// Sums of products are not computed a second time in integers. The float kernels run on the stored values less their
// zero points, which is exact while the sums stay within 24 bits, and only the rescaling is done in fixed point.
#pragma once

#include "ops/entry.h"

namespace circlet::ops {

// LiteRT rounds the product with the fraction, and again after the shift. There its matrix products round a half up,
// and its other kernels away from 0.
enum class Rounding : uint8_t { Up, Away };

// A positive real factor as a 31-bit fraction and a power of two.
class Multiplier {
 public:
  explicit Multiplier(double factor, Rounding rounding = Rounding::Away);
  int64_t operator()(int64_t value) const;
  // For a mean of `count` terms. The fraction is truncated.
  Multiplier divided(int64_t count) const;

 private:
  int64_t fraction_ = 0;
  int shift_ = 0;
  Rounding rounding_;
};

// The one scale and zero point of a tensor.
struct Affine {
  explicit Affine(const Type& type);

  double scale;
  int64_t zero_point;
};

// Whether it is quantized, to 8 or 16 bits, with one scale.
bool is_affine(const Type& type);
// The stored values less their zero points, as floats.
Array centered(const Evaluation& op, size_t index);
// Adds the result's zero point, and clamps to its type and to the fused activation.
Array finished(const Evaluation& op, Array steps);

// Where a convolution or a matrix product has its operands, and how LiteRT runs it on quantized ones.
struct Weighted {
  Kernel kernel;
  size_t data = 0, weights = 1, bias = 2;
  Rounding unsigned_rounding = Rounding::Up;  // On signed values, all such layers round up.
};
// No results unless the data, the weights and the result are all quantized.
Arrays on_integers(const Evaluation& op, const Weighted& layer);

// The entry of such a layer, whose kernel applies a clamp itself.
template <const Weighted& layer>
Entry weighted(Op code, void (*shape)(Inference&), Size (*multiply_adds)(const Node&)) {
  const Kernel quantized = [](const Evaluation& op) { return on_integers(op, layer); };
  return {.key = code,
          .shape = shape,
          .evaluator = {.domain = Domain::Reals,
                        .compute = layer.kernel,
                        .quantized = quantized,
                        .activates = Activates::IfItClamps},
          .data = at(static_cast<int>(layer.data)),
          .multiply_adds = multiply_adds};
}

// Where float data meets quantized weights, LiteRT rounds each run of `length` values of it to 8 bits first. This
// returns `data` with that rounding, or as it is if the weights are not quantized.
Array as_met_by(const Evaluation& op, size_t weights, const Array& data, int64_t length, bool asymmetric);

}  // namespace circlet::ops
