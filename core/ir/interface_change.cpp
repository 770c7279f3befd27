#include "ir/interface_change.h"

#include <cmath>
#include <ranges>

#include "ir/constants/constant.h"

namespace circlet {
namespace {

// An array of another rank stays as it is, for the comparison to report.
Array with_axes_in(const Array& array, const Permutation& order) {
  return array.rank() == std::ssize(order) ? Constant(array).transposed(order).load() : array;
}

Array retyped_to(const Array& array, DType dtype) {
  if (!is_float(array.dtype()) || !is_integer(dtype) || bit_width(dtype) > 32) return array.cast(dtype);
  const double count = std::ldexp(1, bit_width(dtype));
  const double lowest = is_unsigned(dtype) ? 0 : -count / 2;
  std::vector<double> numbers = array.to_vector<double>();
  for (double& number : numbers) number = std::clamp(std::round(number), lowest, lowest + count - 1);
  return Array::of(numbers, array.dims()).cast(dtype);
}

// `formula` takes a number, its mean and its deviation. An array that lacks the channels stays as it is.
Array by_channel(const Array& array, const InterfaceChange::Normalized& change, float (*formula)(float, float, float)) {
  const int64_t channels = std::ssize(change.mean);
  const int64_t axis = array.rank() + change.axis;
  if (channels > 1 && (axis < 0 || array.dims()[axis] != channels)) return array;
  const int64_t inner = channels > 1 ? element_count(Dims(array.dims().begin() + axis + 1, array.dims().end())) : 1;
  std::vector<float> numbers = array.to_vector<float>();
  for (int64_t i = 0; i < array.count(); ++i) {
    const int64_t channel = i / inner % channels;
    numbers[i] = formula(numbers[i], change.mean[channel], change.deviation[channel]);
  }
  return Array::of(numbers, array.dims());
}

float to_raw(float x, float mean, float deviation) { return x * deviation + mean; }
float from_raw(float raw, float mean, float deviation) { return (raw - mean) / deviation; }

}  // namespace

Dims InterfaceChange::Normalized::dims() const {
  if (mean.size() == 1) return {};
  Dims sizes(-axis, 1);
  sizes[0] = std::ssize(mean);
  return sizes;
}

Array to_changed_port(const InterfaceChanges& changes, Side side, size_t position, Array array) {
  for (const InterfaceChange& change : changes) {
    if (change.side != side || change.position != position) continue;
    if (const auto* transposed = std::get_if<InterfaceChange::Transposed>(&change.what))
      array = with_axes_in(array, transposed->order);
    if (const auto* retyped = std::get_if<InterfaceChange::Retyped>(&change.what))
      array = retyped_to(array, retyped->to);
    if (const auto* normalized = std::get_if<InterfaceChange::Normalized>(&change.what))
      array = by_channel(array, *normalized, to_raw);
    if (std::holds_alternative<InterfaceChange::AxisAdded>(change.what) && array.rank() == 0)
      array = array.reshaped({1});
  }
  return array;
}

Array to_source_port(const InterfaceChanges& changes, Side side, size_t position, Array array) {
  for (const InterfaceChange& change : std::views::reverse(changes)) {
    if (change.side != side || change.position != position) continue;
    if (const auto* transposed = std::get_if<InterfaceChange::Transposed>(&change.what))
      array = with_axes_in(array, inverse(transposed->order));
    if (const auto* retyped = std::get_if<InterfaceChange::Retyped>(&change.what)) array = array.cast(retyped->from);
    if (const auto* normalized = std::get_if<InterfaceChange::Normalized>(&change.what))
      array = by_channel(array, *normalized, from_raw);
    if (std::holds_alternative<InterfaceChange::AxisAdded>(change.what) && array.count() == 1)
      array = array.reshaped({});
  }
  return array;
}

}  // namespace circlet
