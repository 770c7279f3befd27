// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "schema/enums.h"
#include "support/error.h"

namespace circlet {

// "float32", "int8", "bool".
std::string to_text(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

// 0 where elements have no fixed width: strings, resources and block formats.
int bit_width(DType dtype);
inline size_t byte_width(DType dtype) { return bit_width(dtype) / 8; }
inline uint64_t packed_bytes(DType dtype, uint64_t count) { return (count * bit_width(dtype) + 7) / 8; }

bool is_float(DType dtype);
bool is_integer(DType dtype);
bool is_unsigned(DType dtype);
// The types that visit_dtype() covers and every evaluator handles.
bool is_plain(DType dtype);

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>)
    return DType::FLOAT32;
  else if constexpr (std::is_same_v<T, double>)
    return DType::FLOAT64;
  else if constexpr (std::is_same_v<T, bool>)
    return DType::BOOL;
  else if constexpr (std::is_same_v<T, int8_t>)
    return DType::INT8;
  else if constexpr (std::is_same_v<T, uint8_t>)
    return DType::UINT8;
  else if constexpr (std::is_same_v<T, int16_t>)
    return DType::INT16;
  else if constexpr (std::is_same_v<T, int32_t>)
    return DType::INT32;
  else if constexpr (std::is_same_v<T, int64_t>)
    return DType::INT64;
  else
    static_assert(false, "no element type for T");
}

// Calls `visitor.template operator()<T>()` with the C++ type of a plain element type.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::FLOAT32:
      return visitor.template operator()<float>();
    case DType::BOOL:
      return visitor.template operator()<bool>();
    case DType::INT8:
      return visitor.template operator()<int8_t>();
    case DType::UINT8:
      return visitor.template operator()<uint8_t>();
    case DType::INT16:
      return visitor.template operator()<int16_t>();
    case DType::INT32:
      return visitor.template operator()<int32_t>();
    case DType::INT64:
      return visitor.template operator()<int64_t>();
    default:
      unsupported("cannot compute with ", dtype, " values");
  }
}

}  // namespace circlet
