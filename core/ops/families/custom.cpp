// TensorFlow's operators that travel as CUSTOM and mean the same as a builtin one, and the options of all.

#include <flatbuffers/flexbuffers.h>

#include <cmath>

#include "ops/custom_options.h"
#include "ops/entry.h"

namespace circlet::ops {
namespace {

flexbuffers::Reference attribute(const Operation& operation, const char* name) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(operation.custom_options.data());
  const size_t size = operation.custom_options.size();
  if (size == 0) return {};
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(bytes, size, &visited)) fail("its custom options are damaged");
  return flexbuffers::GetRoot(bytes, size).AsMap()[name];
}

Operation batch_matmul(const Operation& custom, const char* left, const char* right) {
  return {Op::BATCH_MATMUL, {{"adjoint_lhs", custom_flag(custom, left)}, {"adjoint_rhs", custom_flag(custom, right)}}};
}

Operation reduce_all(const Operation& custom) {
  return {Op::REDUCE_ALL, {{"keep_dims", custom_flag(custom, "keep_dims")}}};
}

Operation split_v(const Operation& custom) {
  const Dims count = custom_integers(custom, "num_split");
  return {Op::SPLIT_V, {{"num_splits", count.empty() ? 0 : count[0]}}};
}

const Family kCustomFamily{
    {.op = "AddV2", .layout = {.roles = {Data}}, .as_builtin = [](const Operation&) { return Operation(Op::ADD); }},
    {.op = "BroadcastTo", .as_builtin = [](const Operation&) { return Operation(Op::BROADCAST_TO); }},
    {.op = "BatchMatMulV2", .as_builtin = [](const Operation& op) { return batch_matmul(op, "adj_x", "adj_y"); }},
    {.op = "MatMul", .as_builtin = [](const Operation& op) { return batch_matmul(op, "transpose_a", "transpose_b"); }},
    {.op = "All", .as_builtin = reduce_all},
    {.op = "SplitV", .as_builtin = split_v},
};

}  // namespace

Dims custom_integers(const Operation& operation, const char* name) {
  const flexbuffers::Reference value = attribute(operation, name);
  if (value.IsIntOrUint() || value.IsBool()) return {value.AsInt64()};
  Dims numbers;
  const auto append = [&](const auto& list) {
    for (size_t i = 0; i < list.size(); ++i) numbers.push_back(list[i].IsIntOrUint() ? list[i].AsInt64() : 0);
  };
  if (value.IsVector()) append(value.AsVector());
  if (value.IsTypedVector()) append(value.AsTypedVector());
  if (value.IsFixedTypedVector()) append(value.AsFixedTypedVector());
  return numbers;
}

std::optional<double> custom_number(const Operation& operation, const char* name) {
  const flexbuffers::Reference value = attribute(operation, name);
  return value.IsNumeric() ? std::optional(value.AsDouble()) : std::nullopt;
}

double required_number(const Operation& operation, const char* name) {
  const std::optional<double> number = custom_number(operation, name);
  if (!number || !(std::abs(*number) <= INT32_MAX)) unsupported("it has no usable `", name, "`");
  return *number;
}

int64_t required_count(const Operation& operation, const char* name) {
  const auto count = static_cast<int64_t>(required_number(operation, name));
  if (count < 1) unsupported("its `", name, "` is ", count);
  return count;
}

std::string custom_text(const Operation& operation, const char* name) {
  return attribute(operation, name).AsString().str();
}

}  // namespace circlet::ops
