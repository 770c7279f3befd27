#include "verify/compare.h"

#include <cmath>

#include "ir/constants/constant.h"

namespace circlet {
namespace {

// A complex number counts as two.
Constant as_doubles(const Array& array) {
  if (array.dtype() != DType::COMPLEX64) return Constant(array).cast(DType::FLOAT64);
  Array parts(DType::FLOAT32, {array.count(), 2});
  std::ranges::copy(array.bytes(), parts.bytes().begin());
  return Constant(parts).cast(DType::FLOAT64);
}

}  // namespace

Difference compare(const Array& expected, const Array& actual) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  // Values below this are taken for noise around 0.
  constexpr double kLeastMagnitude = 1e-3;
  constexpr int64_t kChunk = 4096;
  const Constant want = as_doubles(expected);
  const Constant got = as_doubles(actual);
  if (expected.dims() != actual.dims() || want.count() != got.count()) return {kInfinity, kInfinity};

  double low = kInfinity;
  double high = -kInfinity;
  double gap = 0;
  std::vector<double> a;
  std::vector<double> b;
  for (int64_t first = 0; first < want.count(); first += kChunk) {
    a.resize(std::min(kChunk, want.count() - first));
    b.resize(a.size());
    want.read(first * sizeof(double), std::as_writable_bytes(std::span(a)));
    got.read(first * sizeof(double), std::as_writable_bytes(std::span(b)));
    for (size_t i = 0; i < a.size(); ++i) {
      if (std::isfinite(a[i]) && std::isfinite(b[i])) {
        low = std::min(low, a[i]);
        high = std::max(high, a[i]);
        gap = std::max(gap, std::abs(a[i] - b[i]));
      } else if (a[i] != b[i] && !(std::isnan(a[i]) && std::isnan(b[i]))) {
        gap = kInfinity;
      }
    }
  }
  return {gap / std::max({-low, high, kLeastMagnitude}), gap, low, high};
}

std::optional<std::pair<double, double>> finite_range(const Array& array) {
  const Difference itself = compare(array, array);
  return itself.low <= itself.high ? std::optional(std::pair(itself.low, itself.high)) : std::nullopt;
}

}  // namespace circlet
