// What the loops share. Like the other -inl.h files, only dispatch.cpp includes it, once for each instruction set.
HWY_BEFORE_NAMESPACE();
namespace circlet::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::ScalableTag<int32_t>;
using FloatVector = hn::Vec<FloatTag>;
using IntVector = hn::Vec<IntTag>;
constexpr FloatTag kFloats;
constexpr IntTag kInts;
constexpr ptrdiff_t kWordLanes = hn::MaxLanes(kFloats);

// How many lanes a step of a loop covers: all, which is known when it is compiled, or the rest of an array.
struct AllLanes {};
struct SomeLanes {
  size_t count;
};

template <class Tag>
HWY_INLINE hn::Vec<Tag> read(Tag tag, const void* from, AllLanes = {}) {
  return hn::LoadU(tag, static_cast<const hn::TFromD<Tag>*>(from));
}
// The other lanes are 0.
template <class Tag>
HWY_INLINE hn::Vec<Tag> read(Tag tag, const void* from, SomeLanes some) {
  return hn::LoadN(tag, static_cast<const hn::TFromD<Tag>*>(from), some.count);
}
template <class Vector>
HWY_INLINE void write(Vector value, void* to, AllLanes = {}) {
  hn::StoreU(value, hn::DFromV<Vector>(), static_cast<hn::TFromV<Vector>*>(to));
}
template <class Vector>
HWY_INLINE void write(Vector value, void* to, SomeLanes some) {
  hn::StoreN(value, hn::DFromV<Vector>(), static_cast<hn::TFromV<Vector>*>(to), some.count);
}

// Calls `body(index, lanes)` for each vector. The rest is one too, so an element's result does not depend on its place.
template <ptrdiff_t kStep = kWordLanes, class Body>
HWY_INLINE void for_vectors(ptrdiff_t count, Body body) {
  ptrdiff_t i = 0;
#pragma clang loop unroll(disable)
  for (; i + kStep <= count; i += kStep) body(i, AllLanes());
  if (i < count) body(i, SomeLanes{static_cast<size_t>(count - i)});
}

HWY_INLINE FloatVector all(float value) { return hn::Set(kFloats, value); }

// These keep a NaN in `a`.
HWY_INLINE FloatVector at_least(FloatVector a, FloatVector b) { return hn::IfThenElse(hn::Lt(a, b), b, a); }
HWY_INLINE FloatVector at_most(FloatVector a, FloatVector b) { return hn::IfThenElse(hn::Lt(b, a), b, a); }

struct VectorClamp {
  HWY_INLINE explicit VectorClamp(Clamp clamp) : low(all(clamp.low)), high(all(clamp.high)) {}
  HWY_INLINE FloatVector operator()(FloatVector x) const { return at_most(at_least(x, low), high); }

  FloatVector low, high;
};

// Bytes, one to a word.
template <class Byte, class Lanes>
HWY_INLINE IntVector read_widened(const void* from, Lanes lanes) {
  return hn::PromoteTo(kInts, read(hn::Rebind<Byte, IntTag>(), from, lanes));
}

// The same less the zero point, for either sign: flipping the top bit adds 128 to a signed byte.
struct ByteReader {
  HWY_INLINE explicit ByteReader(ByteForm form)
      : flip(hn::Set(kInts, form.is_signed ? 128 : 0)), zero(hn::Add(hn::Set(kInts, form.zero_point), flip)) {}
  template <class Lanes>
  HWY_INLINE IntVector operator()(const void* from, Lanes lanes) const {
    return hn::Sub(hn::Xor(read_widened<uint8_t>(from, lanes), flip), zero);
  }

  IntVector flip, zero;
};

template <class Lanes>
HWY_INLINE void write_low_bytes(IntVector values, void* to, Lanes lanes) {
  write(hn::TruncateTo(hn::Rebind<uint8_t, IntTag>(), hn::BitCast(hn::RebindToUnsigned<IntTag>(), values)), to, lanes);
}

// See ByteResult. The products of the even lanes and of the odd ones take 64 bits each.
HWY_INLINE IntVector rescaled(IntVector x, IntVector fraction, IntVector shift, bool rounds_away) {
  const hn::Repartition<int64_t, IntTag> wide;
  const hn::Repartition<uint64_t, IntTag> bits;
  const auto half = hn::Set(wide, int64_t{1} << 30);
  const auto even = hn::BitCast(bits, hn::Add(hn::MulEven(x, fraction), half));
  const auto odd = hn::BitCast(bits, hn::Add(hn::MulOdd(x, fraction), half));
  IntVector high = hn::OddEven(hn::BitCast(kInts, hn::ShiftLeft<1>(odd)), hn::BitCast(kInts, hn::ShiftRight<31>(even)));
  const hn::RebindToUnsigned<IntTag> words;
  const auto last_half = hn::BitCast(kInts, hn::ShiftRight<1>(hn::Shl(hn::Set(words, 1), hn::BitCast(words, shift))));
  if (rounds_away) high = hn::Add(high, hn::IfThenElseZero(hn::Gt(shift, hn::Zero(kInts)), hn::BroadcastSignBit(high)));
  return hn::Shr(hn::Add(high, last_half), shift);
}

struct ByteWriter {
  HWY_INLINE explicit ByteWriter(const ByteResult& result)
      : zero(hn::Set(kInts, result.form.zero_point)),
        low(hn::Set(kInts, result.low - result.form.zero_point)),
        high(hn::Set(kInts, result.high - result.form.zero_point)) {}
  template <class Lanes>
  HWY_INLINE void operator()(IntVector steps, void* to, Lanes lanes) const {
    write_low_bytes(hn::Add(hn::Min(hn::Max(steps, low), high), zero), to, lanes);
  }

  IntVector zero, low, high;
};

// sum + the products of the two int16 in each word.
HWY_INLINE IntVector add_short_products(IntVector a, IntVector b, IntVector sum) {
  const hn::Repartition<int16_t, IntTag> shorts;
  IntVector other = hn::Zero(kInts);
  const IntVector first = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(shorts, a), hn::BitCast(shorts, b),
                                                        HWY_ARCH_ARM ? other : sum, other);
  return HWY_ARCH_ARM ? hn::Add(sum, hn::RearrangeToOddPlusEven(first, other)) : first;
}

}  // namespace circlet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
