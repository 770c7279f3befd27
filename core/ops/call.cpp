#include "ops/call.h"

namespace circlet::ops {

Value Call::input(size_t index) const {
  if (!has(index)) fail("input ", index, " is missing");
  return inputs[index];
}

int64_t Call::positive_option(std::string_view field) const {
  const int64_t value = option(field);
  if (value < 1) fail(field, " is ", value, ", but must be at least 1");
  return value;
}

Activation Call::activation() const {
  constexpr std::string_view kField = "fused_activation_function";
  return operation.options.has(kField) ? option<Activation>(kField) : Activation::NONE;
}

Dims Call::integers(size_t index) const {
  std::optional<Dims> values = input(index).integers();
  if (values) return std::move(*values);
  if (input(index).tensor().graph) throw UnknownRank();
  fail("input ", index, " must hold whole numbers, and is ", input(index).type());
}

int64_t Call::integer(size_t index) const {
  const Dims values = integers(index);
  if (values.size() != 1) fail("input ", index, " must hold one number, not ", values.size());
  return values[0];
}

std::vector<bool> Call::named_axes(size_t index, int64_t rank) const {
  std::vector<bool> named(rank);
  for (const int64_t axis : integers(index)) named[normalized_axis(axis, rank)] = true;
  return named;
}

void Operands::set(size_t index, Constant data, std::shared_ptr<const Quantization> quantization) {
  Tensor& tensor = tensors_[index].emplace(nullptr, Type{data.dtype(), to_shape(data.dims()), std::move(quantization)});
  tensor.data = std::move(data);
  tensor.elements_pending = true;
  values_[index] = Value(&tensor);
}

}  // namespace circlet::ops
