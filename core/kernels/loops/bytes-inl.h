// Between 8-bit tensors and wider numbers.
HWY_BEFORE_NAMESPACE();
namespace circlet::HWY_NAMESPACE {

// A half goes away from 0, as in std::round. A NaN is stored as 0.
inline void quantize_all(const float* from, std::byte* to, ptrdiff_t count, float scale, ByteForm form) {
  const VectorClamp range(form.is_signed ? Clamp{INT8_MIN, INT8_MAX} : Clamp{0, UINT8_MAX});
  const FloatVector zero = all(static_cast<float>(form.zero_point));
  const FloatVector nearly_half = all(0.49999997F);
  for_vectors(count, [&](ptrdiff_t i, auto lanes) HWY_ATTR {
    const FloatVector steps = hn::Div(read(kFloats, from + i, lanes), all(scale));
    const FloatVector stored = range(hn::Add(hn::Trunc(hn::Add(steps, hn::CopySignToAbs(nearly_half, steps))), zero));
    write_low_bytes(hn::ConvertInRangeTo(kInts, hn::IfThenZeroElse(hn::IsNaN(stored), stored)), to + i, lanes);
  });
}

inline void dequantize_all(const std::byte* from, float* to, ptrdiff_t count, float scale, ByteForm form) {
  const ByteReader steps(form);
  for_vectors(count, [&](ptrdiff_t i, auto lanes) HWY_ATTR {
    write(hn::Mul(hn::ConvertTo(kFloats, steps(from + i, lanes)), all(scale)), to + i, lanes);
  });
}

inline void widen_all(const std::byte* from, int16_t* to, ptrdiff_t count, ByteForm form) {
  const hn::ScalableTag<int16_t> shorts;
  const auto flip = hn::Set(shorts, form.is_signed ? 128 : 0);
  const auto zero = hn::Add(hn::Set(shorts, static_cast<int16_t>(form.zero_point)), flip);
  for_vectors<2 * kWordLanes>(count, [&](ptrdiff_t i, auto lanes) HWY_ATTR {
    const auto stored = hn::PromoteTo(shorts, read(hn::Rebind<uint8_t, decltype(shorts)>(), from + i, lanes));
    write(hn::Sub(hn::Xor(stored, flip), zero), to + i, lanes);
  });
}

inline void make_all_unsigned(const std::byte* from, std::byte* to, ptrdiff_t count, ByteForm form) {
  const hn::ScalableTag<uint8_t> bytes;
  const auto flip = hn::Set(bytes, form.is_signed ? 128 : 0);
  for_vectors<4 * kWordLanes>(count, [&](ptrdiff_t i, auto lanes) HWY_ATTR {
    write(hn::Xor(read(bytes, from + i, lanes), flip), to + i, lanes);
  });
}

inline void look_all_up(const std::byte* from, std::byte* to, ptrdiff_t count, const std::byte* table) {
#if HWY_TARGET == HWY_AVX3_DL
  // Four registers hold the table, and one instruction looks into two of them.
  const hn::ScalableTag<uint8_t> bytes;
  const auto first = read(bytes, table), second = read(bytes, table + 64);
  const auto third = read(bytes, table + 128), fourth = read(bytes, table + 192);
  for_vectors<4 * kWordLanes>(count, [&](ptrdiff_t i, auto lanes) HWY_ATTR {
    const auto x = read(bytes, from + i, lanes);
    const auto places = hn::IndicesFromVec(bytes, hn::And(x, hn::Set(bytes, 127)));
    write(hn::IfThenElse(hn::Lt(x, hn::Set(bytes, 128)), hn::TwoTablesLookupLanes(bytes, first, second, places),
                         hn::TwoTablesLookupLanes(bytes, third, fourth, places)),
          to + i, lanes);
  });
#else
  for (ptrdiff_t i = 0; i < count; ++i) to[i] = table[std::to_integer<size_t>(from[i])];
#endif
}

inline void sum_byte_columns(const std::byte* from, ByteForm form, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t stride,
                             int32_t* to) {
  const ByteReader steps(form);
  if (columns == 1 && stride == 1) {
    IntVector sums = hn::Zero(kInts);
    for_vectors(rows, [&](ptrdiff_t i, auto lanes) HWY_ATTR {
      const auto is_within = hn::FirstN(kInts, static_cast<size_t>(std::min(rows - i, kWordLanes)));
      sums = hn::Add(sums, hn::IfThenElseZero(is_within, steps(from + i, lanes)));
    });
    *to = hn::ReduceSum(kInts, sums);
    return;
  }
  for_vectors(columns, [&](ptrdiff_t column, auto lanes) HWY_ATTR {
    IntVector sums = hn::Zero(kInts);
    for (ptrdiff_t row = 0; row < rows; ++row) sums = hn::Add(sums, steps(from + row * stride + column, lanes));
    write(sums, to + column, lanes);
  });
}

}  // namespace circlet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
