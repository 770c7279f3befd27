// Functions of floats, and sums of them.
HWY_BEFORE_NAMESPACE();
namespace circlet::HWY_NAMESPACE {

// The coefficients go from the highest power down.
HWY_INLINE FloatVector polynomial(FloatVector x, float highest, auto... others) {
  FloatVector sum = all(highest);
  ((sum = hn::MulAdd(sum, x, all(others))), ...);
  return sum;
}

// e^x = 2^n * e^r with |r| <= ln(2) / 2. Below -87 it is 0, since a denormal number would slow all that follows.
HWY_INLINE FloatVector exp_of(FloatVector x) {
  constexpr float kLowest = -87, kHighest = 89;
  constexpr float kLn2High = 0.693359375F, kLn2Low = -2.12194440e-4F;
  // Adding this rounds to a whole number, and leaves that number plus an exponent's bias, less 1, in the low bits.
  const FloatVector rounder = all(0x1.8p23F + 126);
  const FloatVector bounded = VectorClamp({kLowest + 0.4F, kHighest})(x);
  const FloatVector biased = hn::MulAdd(bounded, all(std::numbers::log2e_v<float>), rounder);
  const FloatVector n = hn::Sub(biased, rounder);
  const FloatVector r = hn::NegMulAdd(n, all(kLn2Low), hn::NegMulAdd(n, all(kLn2High), bounded));
  // Twice the series, for half the power, so that the power of the largest floats exists.
  const FloatVector series = polynomial(r, 2.0F / 5040, 2.0F / 720, 2.0F / 120, 2.0F / 24, 2.0F / 6, 1.0F, 2.0F, 2.0F);
  const FloatVector power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, biased)));
  return hn::IfThenZeroElse(hn::Lt(x, all(kLowest + 0.4F)), hn::Mul(series, power));
}

HWY_INLINE FloatVector logistic_of(FloatVector x) { return hn::Div(all(1), hn::Add(all(1), exp_of(hn::Neg(x)))); }

// Near 0 by its series, where the quotient would lose digits.
HWY_INLINE FloatVector tanh_of(FloatVector x) {
  const FloatVector size = hn::Abs(x);
  const FloatVector far = hn::Sub(all(1), hn::Div(all(2), hn::Add(exp_of(hn::Add(size, size)), all(1))));
  const FloatVector series =
      polynomial(hn::Mul(x, x), -1382.0F / 155925, 62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1.0F);
  return hn::IfThenElse(hn::Lt(size, all(0.4F)), hn::Mul(x, series), hn::CopySign(far, x));
}

// 1 - erf(|x|), within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE FloatVector erfc_of_size(FloatVector x) {
  const FloatVector t = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.3275911F), all(1)));
  const FloatVector factor = polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F);
  return hn::Mul(hn::Mul(factor, t), exp_of(hn::Neg(hn::Mul(x, x))));
}

HWY_INLINE FloatVector erf_of(FloatVector x) {
  const FloatVector series =
      polynomial(hn::Mul(x, x), -1.0F / 1320, 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F);
  const FloatVector near = hn::Mul(hn::Mul(x, all(2 * std::numbers::inv_sqrtpi_v<float>)), series);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), all(0.5F)), near, hn::CopySign(hn::Sub(all(1), erfc_of_size(x)), x));
}

template <MapKind kKind>
HWY_INLINE FloatVector mapped(FloatVector x) {
  using enum MapKind;
  if constexpr (kKind == Exp) return exp_of(x);
  if constexpr (kKind == Tanh) return tanh_of(x);
  if constexpr (kKind == Logistic) return logistic_of(x);
  if constexpr (kKind == Erf) return erf_of(x);
  if constexpr (kKind == Gelu) {
    const FloatVector tail = hn::Mul(erfc_of_size(hn::Mul(x, all(std::numbers::sqrt2_v<float> / 2))), all(0.5F));
    return hn::Mul(x, hn::IfThenElse(hn::Lt(x, all(0)), tail, hn::Sub(all(1), tail)));
  }
  if constexpr (kKind == TanhGelu) {
    constexpr float kScale = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
    return hn::Mul(x, logistic_of(hn::Mul(x, hn::MulAdd(hn::Mul(x, x), all(0.044715F * kScale), all(kScale)))));
  }
  if constexpr (kKind == HardSwish) return hn::Mul(hn::Mul(x, VectorClamp({0, 6})(hn::Add(x, all(3)))), all(1.0F / 6));
  if constexpr (kKind == Sqrt) return hn::Sqrt(x);
  if constexpr (kKind == Rsqrt) return hn::Div(all(1), hn::Sqrt(x));
  if constexpr (kKind == Square) return hn::Mul(x, x);
}

// The rest goes through the same loop by way of a whole vector, so that each function is compiled once.
template <MapKind kKind>
void map_all(const float* from, float* to, ptrdiff_t count) {
  const ptrdiff_t whole = count / kWordLanes * kWordLanes;
#pragma clang loop unroll(disable)
  for (ptrdiff_t i = 0; i < whole; i += kWordLanes) write(mapped<kKind>(read(kFloats, from + i)), to + i);
  if (whole == count) return;
  std::array<float, kWordLanes> rest{};
  std::copy(from + whole, from + count, rest.begin());
  [[clang::noinline]] map_all<kKind>(rest.data(), rest.data(), kWordLanes);
  std::copy_n(rest.begin(), count - whole, to + whole);
}

inline MapLoop map_loop(MapKind kind) {
  using enum MapKind;
  constexpr std::array kAll{map_all<Exp>,      map_all<Tanh>,      map_all<Logistic>, map_all<Erf>,   map_all<Gelu>,
                            map_all<TanhGelu>, map_all<HardSwish>, map_all<Sqrt>,     map_all<Rsqrt>, map_all<Square>};
  return kAll[static_cast<size_t>(kind)];
}

inline void clamp_all(const float* from, float* to, ptrdiff_t count, Clamp clamp) {
  const VectorClamp clamped(clamp);
  for_vectors(count,
              [&](ptrdiff_t i, auto lanes) HWY_ATTR { write(clamped(read(kFloats, from + i, lanes)), to + i, lanes); });
}

// Short runs are summed as floats, which is fast, and their sums as a double, which keeps the error from growing.
inline float sum_all(const float* values, ptrdiff_t count) {
  constexpr ptrdiff_t kRun = 32 * kWordLanes;
  double total = 0;
  for (ptrdiff_t first = 0; first < count; first += kRun) {
    FloatVector sums = all(0);
    for_vectors(std::min(kRun, count - first), [&](ptrdiff_t i, auto lanes) HWY_ATTR {
      sums = hn::Add(sums, read(kFloats, values + first + i, lanes));
    });
    total += hn::ReduceSum(kFloats, sums);
  }
  return static_cast<float>(total);
}

// It passes over a NaN.
inline float largest_of_all(const float* values, ptrdiff_t count) {
  FloatVector best = all(Clamp().low);
  const ptrdiff_t whole = count / kWordLanes * kWordLanes;
  for (ptrdiff_t i = 0; i < whole; i += kWordLanes) best = at_least(best, read(kFloats, values + i));
  best = at_least(best, hn::LoadNOr(best, kFloats, values + whole, static_cast<size_t>(count - whole)));
  return hn::ReduceMax(kFloats, best);
}

inline void softmax_row(const float* from, float* to, ptrdiff_t count, float beta) {
  // Masked scores would give denormal numbers, on which processors are a hundred times slower.
  constexpr float kNegligible = -69;
  const FloatVector peak = all(largest_of_all(from, count));
  for_vectors(count, [&](ptrdiff_t i, auto lanes) HWY_ATTR {
    const FloatVector x = hn::Mul(hn::Sub(read(kFloats, from + i, lanes), peak), all(beta));
    write(hn::IfThenZeroElse(hn::Lt(x, all(kNegligible)), exp_of(at_least(x, all(kNegligible)))), to + i, lanes);
  });
  const FloatVector scale = all(1 / sum_all(to, count));
  for_vectors(count, [&](ptrdiff_t i, auto lanes)
                         HWY_ATTR { write(hn::Mul(read(kFloats, to + i, lanes), scale), to + i, lanes); });
}

// In blocks of rows, which keeps a long sum accurate and the block in the cache.
inline void sum_columns(const float* from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t stride, float* to) {
  const ptrdiff_t block = std::max<ptrdiff_t>(64, std::lround(std::sqrt(rows)));
  std::fill_n(to, columns, 0.0F);
  for (ptrdiff_t first = 0; first < rows; first += block) {
    const ptrdiff_t end = std::min(rows, first + block);
    for_vectors(columns, [&](ptrdiff_t column, auto lanes) HWY_ATTR {
      FloatVector sums = all(0);
      for (ptrdiff_t row = first; row < end; ++row)
        sums = hn::Add(sums, read(kFloats, from + row * stride + column, lanes));
      write(hn::Add(read(kFloats, to + column, lanes), sums), to + column, lanes);
    });
  }
}

}  // namespace circlet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
