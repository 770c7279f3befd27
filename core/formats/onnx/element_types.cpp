#include "formats/onnx/element_types.h"

#include <algorithm>
#include <array>

namespace circlet::onnx {
namespace {

struct ElementType {
  std::string_view name;
  std::optional<DType> stored = {};
};

// By TensorProto.DataType.
constexpr auto kTypes = std::to_array<ElementType>({
    {"undefined"},
    {"float32", DType::FLOAT32},
    {"uint8", DType::UINT8},
    {"int8", DType::INT8},
    {"uint16", DType::UINT16},
    {"int16", DType::INT16},
    {"int32", DType::INT32},
    {"int64", DType::INT64},
    {"string"},
    {"bool", DType::BOOL},
    {"float16", DType::FLOAT16},
    {"float64", DType::FLOAT64},
    {"uint32", DType::UINT32},
    {"uint64", DType::UINT64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", DType::BFLOAT16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4", DType::UINT4},
    {"int4", DType::INT4},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
});

bool is_listed(int64_t onnx_type) { return onnx_type >= 0 && onnx_type < std::ssize(kTypes); }

}  // namespace

std::string type_name(int64_t onnx_type) {
  return is_listed(onnx_type) ? std::string(kTypes[onnx_type].name) : cat("type ", onnx_type);
}

int64_t type_named(std::string_view name) {
  const auto index = std::ranges::find(kTypes, name, &ElementType::name) - kTypes.begin();
  return is_listed(index) ? index : data_type::kUndefined;
}

std::optional<DType> stored_dtype(int64_t onnx_type) {
  return is_listed(onnx_type) ? kTypes[onnx_type].stored : std::nullopt;
}

DType widened(DType stored) {
  if (is_float(stored)) return DType::FLOAT32;
  if (bit_width(stored) == 4) return stored == DType::INT4 ? DType::INT8 : DType::UINT8;
  return stored;
}

int64_t onnx_type_of(DType dtype) {
  const auto index = std::ranges::find(kTypes, std::optional(dtype), &ElementType::stored) - kTypes.begin();
  return is_listed(index) ? index : data_type::kUndefined;
}

}  // namespace circlet::onnx
