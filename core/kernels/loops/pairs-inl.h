// Binary operators.
HWY_BEFORE_NAMESPACE();
namespace circlet::HWY_NAMESPACE {

// Calls `body(a, b, to, lanes)` with pointers to a vector's worth of each. A repeated element is spread over one first.
template <class Element, class Body>
HWY_INLINE void for_pairs(const PairRows& given, Body body) {
  const PairRows task = given;  // Which no store can change.
  constexpr auto kBytes = static_cast<ptrdiff_t>(sizeof(Element));
  std::array<std::array<Element, kWordLanes>, 2> spread;
  const ptrdiff_t a_step = task.sides[0].repeats ? 0 : kBytes;
  const ptrdiff_t b_step = task.sides[1].repeats ? 0 : kBytes;
  for (ptrdiff_t row = 0; row < task.rows; ++row) {
    const auto start_of = [&](int side) HWY_ATTR {
      const std::byte* start = task.sides[side].data + row * task.sides[side].row_stride;
      if (!task.sides[side].repeats) return start;
      spread[side].fill(*reinterpret_cast<const Element*>(start));
      return reinterpret_cast<const std::byte*>(spread[side].data());
    };
    const std::byte* a = start_of(0);
    const std::byte* b = start_of(1);
    std::byte* out = task.out + row * task.length * kBytes;
    for_vectors(task.length, [&](ptrdiff_t i, auto lanes)
                                 HWY_ATTR { body(a + i * a_step, b + i * b_step, out + i * kBytes, lanes); });
  }
}

template <PairKind kKind>
HWY_INLINE FloatVector paired(FloatVector a, FloatVector b) {
  using enum PairKind;
  if constexpr (kKind == Add) return hn::Add(a, b);
  if constexpr (kKind == Subtract) return hn::Sub(a, b);
  if constexpr (kKind == Multiply) return hn::Mul(a, b);
  if constexpr (kKind == Divide) return hn::Div(a, b);
  if constexpr (kKind == Max) return at_least(a, b);
  if constexpr (kKind == Min) return at_most(a, b);
  if constexpr (kKind == SquaredDifference) return hn::Mul(hn::Sub(a, b), hn::Sub(a, b));
  if constexpr (kKind == Prelu) return hn::IfThenElse(hn::Lt(a, all(0)), hn::Mul(a, b), a);
}

template <PairKind kKind>
void pair_floats(const PairRows& task) {
  const VectorClamp clamped(task.clamp);
  for_pairs<float>(task, [&](const void* a, const void* b, void* to, auto lanes) HWY_ATTR {
    write(clamped(paired<kKind>(read(kFloats, a, lanes), read(kFloats, b, lanes))), to, lanes);
  });
}

struct VectorFactor {
  HWY_INLINE explicit VectorFactor(FixedFactor factor)
      : fraction(hn::Set(kInts, factor.fraction)), shift(hn::Set(kInts, factor.shift)) {}
  HWY_INLINE IntVector operator()(IntVector x) const { return rescaled(x, fraction, shift, /*rounds_away=*/true); }

  IntVector fraction, shift;
};

template <bool kAdds>
void pair_bytes(const PairRows& task) {
  const BytePairing& pairing = *task.bytes;
  const ByteReader a_steps(pairing.forms[0]), b_steps(pairing.forms[1]);
  const VectorFactor a_factor(pairing.factors[0]), b_factor(pairing.factors[1]), factor(pairing.factor);
  const ByteWriter store(pairing.result);
  const bool subtracts = pairing.subtracts;
  for_pairs<uint8_t>(task, [&](const void* a, const void* b, void* to, auto lanes) HWY_ATTR {
    if constexpr (kAdds) {
      const IntVector x = a_factor(hn::ShiftLeft<kSumHeadroom>(a_steps(a, lanes)));
      const IntVector y = b_factor(hn::ShiftLeft<kSumHeadroom>(b_steps(b, lanes)));
      store(factor(subtracts ? hn::Sub(x, y) : hn::Add(x, y)), to, lanes);
    } else {
      store(factor(hn::Mul(a_steps(a, lanes), b_steps(b, lanes))), to, lanes);
    }
  });
}

inline void pair_up(PairKind kind, const PairRows& task) {
  using enum PairKind;
  constexpr std::array kAll{
      pair_floats<Add>, pair_floats<Subtract>,          pair_floats<Multiply>, pair_floats<Divide>, pair_floats<Max>,
      pair_floats<Min>, pair_floats<SquaredDifference>, pair_floats<Prelu>,    pair_bytes<true>,    pair_bytes<false>};
  kAll[static_cast<size_t>(kind)](task);
}

}  // namespace circlet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
