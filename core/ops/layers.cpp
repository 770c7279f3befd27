#include "ops/layers.h"

#include "ops/activation.h"
#include "ops/encoding.h"

namespace circlet::ops {
namespace {

// Calls `pack(first, count, filters)` on parts that are small beside the packed whole.
void for_parts(const Constant& filters, const std::function<void(ptrdiff_t, ptrdiff_t, const Array&)>& pack) {
  constexpr int64_t kPartElements = 1 << 20;
  constexpr int64_t kWholePanels = 64;
  const int64_t count = filters.dims()[0];
  const int64_t depth = count == 0 ? 0 : filters.count() / count;
  const int64_t together =
      std::max<int64_t>(kPartElements / std::max<int64_t>(depth, 1) / kWholePanels, 1) * kWholePanels;
  if (together >= count) {
    pack(0, static_cast<ptrdiff_t>(count), filters.load());
    return;
  }
  for (int64_t first = 0; first < count; first += together) {
    Array part(filters.dtype(), {std::min(together, count - first), depth});
    filters.read(packed_bytes(filters.dtype(), first * depth), part.bytes());
    pack(static_cast<ptrdiff_t>(first), static_cast<ptrdiff_t>(part.dims()[0]), part);
  }
}

}  // namespace

std::optional<IntegerLayer> integer_layer(const KernelCall& op, const LayerKernel& layer) {
  const LayerInputs& inputs = layer.inputs;
  const Type& data = op.input(inputs.data).type();
  const Type& weights = op.input(inputs.weights).type();
  const std::optional<ByteResult> result = byte_result(op);
  if (!has_plain_bytes(data) || !result || !weights.is_quantized() || bit_width(weights.dtype) > 8) return {};
  const int64_t channels = op.result_dims().back();
  const Quantization& quantization = *weights.quantization;
  if (quantization.scales.size() > 1 && std::ssize(quantization.scales) != channels) return {};
  if (op.has(inputs.bias) && op.input(inputs.bias).dtype() != DType::INT32) return {};
  const Interval range = stored_range(weights.dtype);
  const auto is_stored_value = [&](int64_t zero) { return zero >= range.low && zero <= range.high; };
  if (!std::ranges::all_of(quantization.zero_points, is_stored_value)) return {};

  const auto leaves_bytes = [&](int64_t zero) { return range.low - zero >= INT8_MIN && range.high - zero <= INT8_MAX; };
  const bool fits =
      quantization.zero_points.empty() ? leaves_bytes(0) : std::ranges::all_of(quantization.zero_points, leaves_bytes);
  IntegerLayer integers{.bytes = {.data = byte_form(data), .result = *result, .weights_fit_bytes = fits}};
  integers.bytes.result.rounds_away = is_unsigned(data.dtype) && layer.unsigned_rounding == Rounding::HalfAwayFromZero;
  integers.biases =
      op.has(inputs.bias) ? op.constant(inputs.bias).to_vector<int32_t>() : std::vector<int32_t>(channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double scale = PerTensor(data).scale * quantization.scales[channel % quantization.scales.size()];
    const std::optional<FixedFactor> factor = Multiplier(scale / PerTensor(op.results[0]).scale).scaling_down();
    if (!factor) return {};
    integers.factors.push_back(*factor);
  }
  return integers;
}

bool computes_on_floats(const KernelCall& op, const LayerInputs& inputs) {
  const Type& weights = op.input(inputs.weights).type();
  const bool has_real_weights = is_float(weights.dtype) || weights.is_quantized() || weights.is_blockwise();
  return op.input(inputs.data).dtype() == DType::FLOAT32 && op.results[0].dtype == DType::FLOAT32 && has_real_weights &&
         is_clamp(op.activation()) && (!op.has(inputs.bias) || op.input(inputs.bias).dtype() == DType::FLOAT32);
}

Constant real_weights(const KernelCall& op, size_t index) {
  return dequantized(op.constant(index), op.input(index).type());
}

Constant integer_weights(const KernelCall& op, size_t index) {
  Type type = op.input(index).type();
  const Quantization& given = *type.quantization;
  if (std::ranges::all_of(given.zero_points, [](int64_t zero) { return zero == 0; }))
    return op.constant(index).cast(DType::INT16);
  type.quantization = quantization_of(std::vector(given.scales.size(), 1.0F), given.zero_points, given.axis);
  return dequantized(op.constant(index), type).cast(DType::INT16);
}

void pack_filters(Convolution& convolution, const Constant& filters, const Array& biases) {
  for_parts(filters, [&](ptrdiff_t first, ptrdiff_t count, const Array& part) {
    convolution.set_filters(first, count, part.data<float>(), biases ? biases.data<float>() + first : nullptr);
  });
}

void pack_filters(Convolution& convolution, const Constant& filters, const IntegerLayer& layer) {
  for_parts(filters, [&](ptrdiff_t first, ptrdiff_t count, const Array& part) {
    convolution.set_filters(first, count, part.data<int16_t>(), &layer.biases[first], &layer.factors[first]);
  });
}

Prepared prepared_convolution(const KernelCall& op, const std::optional<IntegerLayer>& integers, const Sliding& sliding,
                              int64_t groups, const std::function<Constant(Constant)>& arrange,
                              const DynamicRounding& rounding) {
  const Dims dims = op.result_dims();
  Convolution convolution(sliding, dims.back(), groups, clamp_of(op.activation()),
                          integers ? std::optional(integers->bytes) : std::nullopt);
  if (integers)
    pack_filters(convolution, arrange(integer_weights(op, 1)), *integers);
  else
    pack_filters(convolution, arrange(real_weights(op, 1)), op.floats(2));
  const DType dtype = integers ? op.results[0].dtype : DType::FLOAT32;
  return [convolution = std::move(convolution), rounding, dtype, dims](std::span<Array> operands) {
    Array result(dtype, dims);
    convolution(rounding(operands[0]).bytes().data(), result.bytes().data());
    return result;
  };
}

}  // namespace circlet::ops
