// ONNX's element types, and those that stand for them in the graph.
#pragma once

#include "schema/dtype.h"

namespace circlet::onnx {

// The values of TensorProto.DataType that the code names.
namespace data_type {
constexpr int64_t kUndefined = 0;
constexpr int64_t kUint8 = 2;
constexpr int64_t kInt64 = 7;
constexpr int64_t kFloat16 = 10;
constexpr int64_t kDouble = 11;
constexpr int64_t kBfloat16 = 16;
}  // namespace data_type

// "float32", "float8e4m3fn".
std::string type_name(int64_t onnx_type);
// kUndefined if there is none.
int64_t type_named(std::string_view name);
// The type with the same bytes. Absent for float8, complex numbers and the like.
std::optional<DType> stored_dtype(int64_t onnx_type);
// The type to compute in: float32 for every real type, and 8 bits for 4.
DType widened(DType stored);
// kUndefined if there is none.
int64_t onnx_type_of(DType dtype);

}  // namespace circlet::onnx
