// LiteRT's fixed-point arithmetic, so that a quantized model gives the same bits here as on a device.
//
// A quantized tensor stands for `scale * (stored - zero_point)`. An 8-bit convolution therefore does three things:
//
//   1. sum = bias + the sum of (x - x's zero point) * (w - w's zero point)      without_zero_point()
//   2. steps = sum * (x's scale * w's scale / the result's scale)               Multiplier
//   3. result = steps + the result's zero point, clamped                        to_stored_result()
//
// Step 2 is where rounding differs from floating point, so it follows LiteRT bit for bit. Layers on 8 bits do all three
// in one integer loop; see layers.h. For the others, step 1 reuses the float kernel, which is exact within 24 bits.
#pragma once

#include "kernels/loops.h"
#include "ops/entry.h"

namespace circlet::ops {

// How the final right shift breaks a tie. LiteRT's matrix products and its other kernels differ in this.
enum class Rounding : uint8_t { HalfUp, HalfAwayFromZero };

// Multiplies integers by a positive real number, which it holds as a 31-bit fraction and a power of two.
class Multiplier {
 public:
  explicit Multiplier(double factor, Rounding rounding = Rounding::HalfAwayFromZero);
  int64_t operator()(int64_t value) const;
  // In place, on each value times `factor`.
  void apply(std::span<int64_t> values, int64_t factor) const;
  // This factor divided by `count`, for a mean. The fraction is truncated, as in LiteRT.
  Multiplier divided(int64_t count) const;
  // For the integer loops, which take only a factor below 1.
  std::optional<FixedFactor> scaling_down() const;

 private:
  int64_t fraction_ = 0;
  int shift_ = 0;
  Rounding rounding_;
};

// The scale and zero point of a tensor that is quantized per tensor, and not per channel.
struct PerTensor {
  explicit PerTensor(const Type& type);

  double scale;
  int64_t zero_point;
};

// Whether it is quantized per tensor, to 8 or 16 bits.
bool is_per_tensor(const Type& type);
// An operand's stored values less their zero points, as floats.
Array without_zero_point(const KernelCall& op, size_t index);
// Adds the result's zero point to int64 `steps`, and clamps them to its type and to the fused activation.
Array to_stored_result(const KernelCall& op, Array steps);
// The same for the integer loops. Absent unless the result has plain bytes, and the activation only clamps.
std::optional<ByteResult> byte_result(const KernelCall& op);

// A convolution or a matrix product.
struct LayerKernel {
  Kernel compute;  // On floats.
  LayerInputs inputs;
  Rounding unsigned_rounding = Rounding::HalfUp;  // On signed values, every layer rounds half up.
};
// The three steps above. No results unless the data, the weights and the result are all quantized.
Arrays run_on_integers(const KernelCall& op, const LayerKernel& layer);

// Completes a layer's entry.
template <const LayerKernel& kernel>
Entry layer(Entry entry) {
  entry.evaluator.domain = Domain::Reals;
  entry.evaluator.compute = kernel.compute;
  entry.evaluator.quantized = [](const KernelCall& op) { return run_on_integers(op, kernel); };
  entry.evaluator.activates = Activates::IfItClamps;
  entry.data_inputs = at(static_cast<int>(kernel.inputs.data));
  entry.layer = kernel.inputs;
  return entry;
}

// Dynamic-range quantization: given float data and quantized weights, LiteRT first quantizes each row of the data to
// 8 bits, with a scale of its own.
class DynamicRounding {
 public:
  DynamicRounding(const KernelCall& op, size_t weights, int64_t row_length, bool asymmetric);
  // `data` with that rounding error, or as it is if input `weights` is float.
  Array operator()(const Array& data) const;

 private:
  void (*round_row_)(std::span<float>) = nullptr;
  int64_t row_length_;
};

}  // namespace circlet::ops
