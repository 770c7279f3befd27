#include "kernels/cast.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/eigen.h"

namespace circlet {
namespace {

// A file's booleans are any byte, which a C++ bool may not be.
struct Flag {
  uint8_t byte;
};

template <class Visitor>
void visit_castable(DType dtype, Visitor visitor) {
  switch (dtype) {
    case DType::BOOL:
      return visitor.template operator()<Flag>();
    case DType::FLOAT16:
      return visitor.template operator()<Eigen::half>();
    case DType::BFLOAT16:
      return visitor.template operator()<Eigen::bfloat16>();
    case DType::FLOAT32:
      return visitor.template operator()<float>();
    case DType::FLOAT64:
      return visitor.template operator()<double>();
    case DType::INT8:
      return visitor.template operator()<int8_t>();
    case DType::UINT8:
      return visitor.template operator()<uint8_t>();
    case DType::INT16:
      return visitor.template operator()<int16_t>();
    case DType::UINT16:
      return visitor.template operator()<uint16_t>();
    case DType::INT32:
      return visitor.template operator()<int32_t>();
    case DType::UINT32:
      return visitor.template operator()<uint32_t>();
    case DType::INT64:
      return visitor.template operator()<int64_t>();
    case DType::UINT64:
      return visitor.template operator()<uint64_t>();
    default:
      unsupported("cannot convert ", dtype, " values");
  }
}

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_same_v<From, Flag>) {
    return converted<To>(uint8_t{value.byte != 0});
  } else if constexpr (!std::is_arithmetic_v<From>) {
    return converted<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Flag>) {
    return {value != 0};
  } else if constexpr (!std::is_arithmetic_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Range = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<From>(Range::max())) return Range::max();
    return value <= static_cast<From>(Range::min()) ? Range::min() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class From, class To>
void convert_all(const std::byte* from, std::byte* to, size_t count) {
  const auto* in = reinterpret_cast<const From*>(from);
  auto* out = reinterpret_cast<To*>(to);
  for (size_t i = 0; i < count; ++i) out[i] = converted<To>(in[i]);
}

void unpack_nibbles(bool is_signed, const std::byte* from, int8_t* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const int nibble = (std::to_integer<int>(from[i / 2]) >> (i % 2 * 4)) & 15;
    to[i] = static_cast<int8_t>(is_signed && nibble > 7 ? nibble - 16 : nibble);
  }
}

// Loops exist only to and from three *hub* types: float32, int64 and float64. That keeps the code small. Other pairs
// take two steps, by way of a hub.
template <class Hub>
void cast_with_hub(DType from_type, const std::byte* from, DType to_type, std::byte* to, size_t count) {
  if (from_type == dtype_of<Hub>())
    visit_castable(to_type, [&]<class To> { convert_all<Hub, To>(from, to, count); });
  else
    visit_castable(from_type, [&]<class From> { convert_all<From, Hub>(from, to, count); });
}

}  // namespace

bool can_cast(DType from, DType to) {
  const auto is_number = [](DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::BOOL; };
  return is_number(from) && is_number(to) && bit_width(to) >= 8;
}

void cast_elements(DType from_type, const std::byte* from, DType to_type, std::byte* to, size_t count) {
  if (count == 0) return;
  if (!can_cast(from_type, to_type)) unsupported("cannot convert ", from_type, " to ", to_type);
  const auto involves = [&](DType hub) { return bit_width(from_type) > 4 && (from_type == hub || to_type == hub); };
  if (involves(DType::FLOAT32)) return cast_with_hub<float>(from_type, from, to_type, to, count);
  if (involves(DType::INT64)) return cast_with_hub<int64_t>(from_type, from, to_type, to, count);
  if (involves(DType::FLOAT64)) return cast_with_hub<double>(from_type, from, to_type, to, count);

  constexpr size_t kChunk = 1024;
  std::array<int64_t, kChunk> scratch;
  auto* middle = reinterpret_cast<std::byte*>(scratch.data());
  const bool packed = bit_width(from_type) == 4;
  const DType hub = is_float(from_type) || is_float(to_type) ? DType::FLOAT32 : DType::INT64;
  const DType middle_type = packed ? DType::INT8 : hub;
  for (size_t done = 0; done < count; done += kChunk) {
    const size_t part = std::min(kChunk, count - done);
    const std::byte* source = from + packed_bytes(from_type, done);
    if (packed)
      unpack_nibbles(from_type == DType::INT4, source, reinterpret_cast<int8_t*>(middle), part);
    else
      cast_elements(from_type, source, middle_type, middle, part);
    cast_elements(middle_type, middle, to_type, to + done * byte_width(to_type), part);
  }
}

}  // namespace circlet
