#include "ops/fixed_point.h"

#include <cmath>

#include "kernels/cast.h"
#include "ops/activation.h"
#include "ops/encoding.h"

namespace circlet::ops {
namespace {

void round_symmetrically(std::span<float> values) {
  float peak = 0;
  for (const float value : values) peak = std::max(peak, std::abs(value));
  if (peak == 0) return;
  const float steps = 127 / peak;
  for (float& value : values) value = std::round(value * steps) * (peak / 127);
}

void round_asymmetrically(std::span<float> values) {
  const double low = std::min(std::ranges::min(values), 0.0F);
  const double high = std::max(std::ranges::max(values), 0.0F);
  if (low == high) return;
  const double exact_scale = (high - low) / 255;
  const auto zero = static_cast<float>(std::clamp(std::round(-128 - low / exact_scale), -128.0, 127.0));
  const auto scale = static_cast<float>(exact_scale);
  const float steps = 1 / scale;
  for (float& value : values) value = (std::clamp(std::round(zero + value * steps), -128.0F, 127.0F) - zero) * scale;
}

// What a result's type and its fused activation allow.
class StoredRange {
 public:
  explicit StoredRange(const KernelCall& op) : zero_point_(PerTensor(op.results[0]).zero_point) {
    const Clamp clamp = clamp_of(op.activation());
    const Dims limits = quantized(Array::of<float>({clamp.low, clamp.high}), op.results[0]).to_vector<int64_t>();
    low_ = limits[0];
    high_ = limits[1];
  }

  [[gnu::always_inline]] int64_t stored(int64_t steps) const {
    return std::min(std::max(steps + zero_point_, low_), high_);
  }

 private:
  int64_t zero_point_, low_, high_;
};

}  // namespace

Multiplier::Multiplier(double factor, Rounding rounding) : rounding_(rounding) {
  if (!(factor >= 0 && factor < 0x1p30)) fail("the scales of its operands and result give the factor ", factor);
  fraction_ = std::llround(std::frexp(factor, &shift_) * 0x1p31);
  if (fraction_ == int64_t{1} << 31) {
    fraction_ /= 2;
    ++shift_;
  }
  if (shift_ < -31) fraction_ = shift_ = 0;
}

[[gnu::always_inline]] int64_t Multiplier::operator()(int64_t value) const {
  if (!std::in_range<int32_t>(value)) {  // Only sums of 16-bit values get here.
    const double scaled = std::ldexp(static_cast<double>(value) * static_cast<double>(fraction_), shift_ - 31);
    return std::llround(std::clamp(scaled, -0x1p62, 0x1p62));
  }
  const int64_t product = value * fraction_;
  const auto rounding_shift = [](int64_t x, int bits) { return (x + ((int64_t{1} << bits) >> 1)) >> bits; };
  if (shift_ >= 0) return rounding_shift(product, 31 - shift_);
  const int64_t high = rounding_shift(product, 31);
  // One less turns a negative tie downwards, and changes nothing else. A branch on the sign would be mispredicted.
  return rounding_shift(rounding_ == Rounding::HalfAwayFromZero ? high + (high >> 63) : high, -shift_);
}

void Multiplier::apply(std::span<int64_t> values, int64_t factor) const {
  const Multiplier self = *this;  // Which no store to `values` can change.
  for (int64_t& value : values) value = self(wrapping_mul(value, factor));
}

Multiplier Multiplier::divided(int64_t count) const {
  const int bits = std::min({static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1, 32, 31 + shift_});
  Multiplier result = *this;
  result.fraction_ = (fraction_ << bits) / count;
  result.shift_ -= bits;
  return result;
}

std::optional<FixedFactor> Multiplier::scaling_down() const {
  if (shift_ > 0) return std::nullopt;
  return FixedFactor{.fraction = static_cast<int32_t>(fraction_), .shift = -shift_};
}

PerTensor::PerTensor(const Type& type)
    : scale(type.quantization->scales[0]),
      zero_point(type.quantization->zero_points.empty() ? 0 : type.quantization->zero_points[0]) {
  if (!std::in_range<int32_t>(zero_point)) fail("a tensor has the zero point ", zero_point);
}

bool is_per_tensor(const Type& type) {
  return type.is_quantized() && !type.is_per_axis() && (bit_width(type.dtype) == 8 || bit_width(type.dtype) == 16);
}

Array without_zero_point(const KernelCall& op, size_t index) {
  Type type = op.input(index).type();
  const Quantization& given = *type.quantization;
  type.quantization = quantization_of(std::vector(given.scales.size(), 1.0F), given.zero_points, given.axis);
  return dequantized(op.constant(index), type).load();
}

Array to_stored_result(const KernelCall& op, Array steps) {
  const StoredRange range(op);
  for (int64_t& step : std::span(steps.data<int64_t>(), steps.count())) step = range.stored(step);
  return steps.cast(op.results[0].dtype);
}

std::optional<ByteResult> byte_result(const KernelCall& op) {
  if (!has_plain_bytes(op.results[0]) || !is_clamp(op.activation())) return std::nullopt;
  const StoredRange range(op);
  return ByteResult{.form = byte_form(op.results[0]),
                    .low = static_cast<int32_t>(range.stored(INT16_MIN)),
                    .high = static_cast<int32_t>(range.stored(INT16_MAX))};
}

Arrays run_on_integers(const KernelCall& op, const LayerKernel& layer) {
  const LayerInputs& inputs = layer.inputs;
  const Type& data = op.input(inputs.data).type();
  const Type& weights = op.input(inputs.weights).type();
  if (!is_per_tensor(data) || !weights.is_quantized() || !is_per_tensor(op.results[0]) || !is_clamp(op.activation()))
    return {};
  const int64_t channels = op.result_dims().back();
  const std::vector<float>& scales = weights.quantization->scales;
  if (scales.size() > 1 && std::ssize(scales) != channels) return {};
  if (op.has(inputs.bias) && !is_integer(op.input(inputs.bias).dtype())) return {};

  // The float kernel gets neither the bias nor the activation, which are applied to the integers below.
  Operands operands(std::vector<Value>(op.inputs.begin(), op.inputs.begin() + std::min(op.inputs.size(), inputs.bias)));
  operands.set(inputs.data, without_zero_point(op, inputs.data));
  operands.set(inputs.weights, without_zero_point(op, inputs.weights));
  Operation plain = op.operation;
  if (op.activation() != Activation::NONE) plain.options.set({"fused_activation_function", Activation::NONE});
  const Array sums = layer.compute({{plain, operands.values()}, op.results})[0];

  const Dims bias = op.has(inputs.bias) ? op.constant(inputs.bias).to_vector<int64_t>() : Dims(channels);
  const Rounding rounding = is_unsigned(data.dtype) ? layer.unsigned_rounding : Rounding::HalfUp;
  std::vector<Multiplier> multipliers;
  for (int64_t channel = 0; channel < channels; ++channel) {
    multipliers.emplace_back(PerTensor(data).scale * scales[channel % scales.size()] / PerTensor(op.results[0]).scale,
                             rounding);
  }
  // A row at a time, so that the wide integers stay in the cache.
  const StoredRange range(op);
  const DType dtype = op.results[0].dtype;
  Array result(dtype, sums.dims());
  Dims row(channels);
  auto* const row_bytes = reinterpret_cast<std::byte*>(row.data());
  for (int64_t first = 0; first < sums.count(); first += channels) {
    cast_elements(DType::FLOAT32, sums.bytes().data() + first * sizeof(float), DType::INT64, row_bytes, row.size());
    for (int64_t i = 0; i < channels; ++i) row[i] = range.stored(multipliers[i](wrapping_add(row[i], bias[i])));
    cast_elements(DType::INT64, row_bytes, dtype, result.bytes().data() + first * byte_width(dtype), row.size());
  }
  return result;
}

DynamicRounding::DynamicRounding(const KernelCall& op, size_t weights, int64_t row_length, bool asymmetric)
    : row_length_(row_length) {
  const Type& type = op.stored[weights].type();
  if ((!type.is_quantized() && !type.is_blockwise()) || op.results[0].is_quantized()) return;
  // The kernel for a block_size does not look at the option. That for a block_shape does.
  const bool has_block_size = type.is_blockwise() && type.quantization->blocks->block_size > 0;
  round_row_ = asymmetric || has_block_size ? round_asymmetrically : round_symmetrically;
}

Array DynamicRounding::operator()(const Array& data) const {
  if (!round_row_ || data.count() == 0) return data;
  Array rounded = copy_of(data);
  for (int64_t first = 0; first < data.count(); first += row_length_)
    round_row_(std::span(rounded.data<float>() + first, row_length_));
  return rounded;
}

}  // namespace circlet::ops
