// Four floats at a time. Clang's vector types become SSE, NEON or WASM SIMD alike.
#pragma once

#include <cstddef>
#include <cstring>
#include <limits>

namespace circlet {

using Floats = float __attribute__((vector_size(16)));
constexpr ptrdiff_t kLanes = 4;

// V is Floats or float, so that one loop body serves the bulk and the tail.
template <class V>
V load(const float* from) {
  V value;
  std::memcpy(&value, from, sizeof(V));
  return value;
}

template <class V>
void store(float* to, V value) {
  std::memcpy(to, &value, sizeof(V));
}

// `value` in every lane. Subtracting 0 keeps the sign of a -0, which adding would not.
template <class V>
V splat(float value) {
  return value - V{};
}

// These keep a NaN in `a`.
template <class V>
V larger(V a, V b) {
  return a < b ? b : a;
}
template <class V>
V smaller(V a, V b) {
  return b < a ? b : a;
}

// Covers the indices below `count`: with body<Floats>(i) for four at a time, then with body<float>(i) for the rest.
template <class Body>
[[gnu::always_inline]] inline void for_lanes(ptrdiff_t count, Body body) {
  ptrdiff_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body.template operator()<Floats>(i);
#pragma clang loop vectorize(disable) unroll(disable)
  for (; i < count; ++i) body.template operator()<float>(i);
}

struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  template <class V>
  V operator()(V value) const {
    return smaller(larger(value, splat<V>(low)), splat<V>(high));
  }
  bool operator==(const Clamp&) const = default;
};

}  // namespace circlet
