#include "kernels/vector_math.h"

#include <algorithm>
#include <numbers>

#include "kernels/eigen.h"
// After Eigen's settings.
#include <unsupported/Eigen/SpecialFunctions>

namespace circlet {
namespace {

using Block = Eigen::Array<float, 8, 1>;

// The tail is padded to a block, so that an element's result does not depend on where it lies.
template <class Function>
void map_blocks(const float* from, float* to, ptrdiff_t count, Function function) {
  const auto whole_blocks = [&] [[gnu::noinline, gnu::flatten]] (const float* in, float* out, ptrdiff_t length) {
    for (ptrdiff_t i = 0; i < length; i += Block::SizeAtCompileTime)
      Block::Map(out + i) = function(Block(Block::Map(in + i)));
  };
  const ptrdiff_t tail = count % Block::SizeAtCompileTime;
  whole_blocks(from, to, count - tail);
  if (tail == 0) return;
  Block padded = Block::Zero();
  std::copy_n(from + count - tail, tail, padded.data());
  whole_blocks(padded.data(), padded.data(), tail);
  std::copy_n(padded.data(), tail, to + count - tail);
}

}  // namespace

void map_clamp(const float* from, float* to, ptrdiff_t count, Clamp clamp) {
  for_lanes(count, [=]<class V>(ptrdiff_t i) { store(to + i, clamp(load<V>(from + i))); });
}

void map_exp(const float* from, float* to, ptrdiff_t count) {
  map_blocks(from, to, count, [](const Block& x) -> Block { return x.exp(); });
}

void map_tanh(const float* from, float* to, ptrdiff_t count) {
  map_blocks(from, to, count, [](const Block& x) -> Block { return x.tanh(); });
}

void map_logistic(const float* from, float* to, ptrdiff_t count) {
  map_blocks(from, to, count, [](const Block& x) -> Block { return 1.0F / (1.0F + (-x).exp()); });
}

void map_erf(const float* from, float* to, ptrdiff_t count) {
  map_blocks(from, to, count, [](const Block& x) -> Block { return x.erf(); });
}

void map_gelu(const float* from, float* to, ptrdiff_t count) {
  constexpr float kScale = std::numbers::sqrt2_v<float> / 2;
  map_blocks(from, to, count, [=](const Block& x) -> Block { return 0.5F * x * (1.0F + (x * kScale).erf()); });
}

void map_tanh_gelu(const float* from, float* to, ptrdiff_t count) {
  constexpr float kScale = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  map_blocks(from, to, count,
             [=](const Block& x) -> Block { return 0.5F * x * (1.0F + (kScale * (x + 0.044715F * x.cube())).tanh()); });
}

void map_hard_swish(const float* from, float* to, ptrdiff_t count) {
  for_lanes(count, [=]<class V>(ptrdiff_t i) {
    const V x = load<V>(from + i);
    store(to + i, x * Clamp{0, 6}(x + 3) * (1.0F / 6));
  });
}

// Short runs are summed as floats, which is fast, and their sums as a double, which keeps the error from growing.
float sum_of(const float* values, ptrdiff_t count) {
  constexpr ptrdiff_t kRun = 256;
  double total = 0;
  ptrdiff_t i = 0;
  while (i + 2 * kLanes <= count) {
    Floats even{};
    Floats odd{};
    for (const ptrdiff_t end = std::min(count, i + kRun); i + 2 * kLanes <= end; i += 2 * kLanes) {
      even += load<Floats>(values + i);
      odd += load<Floats>(values + i + kLanes);
    }
    even += odd;
    total += (even[0] + even[1]) + (even[2] + even[3]);
  }
  for (; i < count; ++i) total += values[i];
  return static_cast<float>(total);
}

float largest_of(const float* values, ptrdiff_t count) {
  Floats best = splat<Floats>(Clamp().low);
  // Subtracting a vector of zeros puts a single float of the tail into every lane.
  for_lanes(count, [&]<class V>(ptrdiff_t i) { best = larger(best, load<V>(values + i) - Floats{}); });
  return std::max({best[0], best[1], best[2], best[3]});
}

void softmax(const float* from, float* to, ptrdiff_t count, float beta) {
  // Masked scores would give denormal numbers, on which processors are a hundred times slower.
  constexpr float kNegligible = -70;
  const float peak = largest_of(from, count);
  for_lanes(count, [=]<class V>(ptrdiff_t i) {
    store(to + i, larger((load<V>(from + i) - peak) * beta, splat<V>(kNegligible)));
  });
  map_exp(to, to, count);
  const float scale = 1 / sum_of(to, count);
  const float least = std::exp(kNegligible + 1);
  for_lanes(count, [=]<class V>(ptrdiff_t i) {
    const V weight = load<V>(to + i);
    store(to + i, weight < splat<V>(least) ? V{} : weight * scale);
  });
}

}  // namespace circlet
