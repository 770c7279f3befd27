// Exposing or hiding the quantized tensors at the model's edges.
//
//   x: float32 -> QUANTIZE -> int8 layers -> DEQUANTIZE -> y: float32    <=>    x: int8 -> int8 layers -> y: int8
//
// A transpose or a reshape may lie between the edge and the QUANTIZE or DEQUANTIZE. It then moves the integers.
#include <algorithm>
#include <cmath>

#include "builder/builder.h"
#include "edit/steps.h"
#include "ops/encoding.h"
#include "ops/traits.h"

namespace circlet::edits {
namespace {

bool has_one_scale(const Type& type) {
  return type.is_quantized() && !type.is_per_axis() && can_be_exposed(type.dtype);
}

bool is_glue(const Node& node) { return prominence(node.op) == Prominence::Glue; }

// `low` is at most 0, and `high` at least 0.
Type spanning(float low, float high, DType dtype) {
  if (dtype == DType::INT16) return {dtype, {}, quantization_of({std::max(high, -low) / INT16_MAX}, {0})};
  const float scale = (high - low) / UINT8_MAX;
  return {dtype, {}, quantization_of({scale}, {stored_range(dtype).low + std::llround(-low / scale)})};
}

// The encoding of the same numbers in another type. Only the way down from 16 bits loses any.
Type reencoded(const Type& type, DType dtype) {
  if (dtype == type.dtype) return type;
  if (dtype == DType::FLOAT32) return {dtype, type.shape};
  const Quantization& old = *type.quantization;
  const auto with = [&](float scale, int64_t zero_point) {
    return Type{dtype, type.shape, quantization_of({scale}, {zero_point})};
  };
  // The kernels for int16 want a zero point of 0, and 255 steps of 128 fit on either side of it.
  if (dtype == DType::INT16) return with(old.scales[0] / 128, 0);
  // A recorded range spares the levels that a symmetric scale spends on numbers that never come.
  if (type.dtype == DType::INT16 && old.min.size() == 1 && old.max.size() == 1) {
    const float low = std::min(old.min[0], 0.0F);
    const float high = std::max(old.max[0], 0.0F);
    if (std::isnormal(high - low)) return spanning(low, high, dtype).with_shape(type.shape);
  }
  const Interval from = stored_range(type.dtype);
  const Interval to = stored_range(dtype);
  const int64_t spread = (from.high - from.low) / (to.high - to.low);
  const int64_t zero_point = old.zero_points.empty() ? 0 : old.zero_points[0];
  return with(old.scales[0] * static_cast<float>(spread), to.low + (zero_point - from.low + spread / 2) / spread);
}

// Whether a QUANTIZE from one to the other only moves the integers by 128.
bool differ_in_sign(const Type& a, const Type& b) {
  const auto is_8_bit = [](const Type& type) { return has_one_scale(type) && bit_width(type.dtype) == 8; };
  return is_8_bit(a) && is_8_bit(b) && a.dtype != b.dtype && same_encoding(reencoded(a, b.dtype), b);
}

Value moved_like(const Node& glue, Value stored) {
  std::vector<Value> inputs = glue.inputs();
  inputs[0] = stored;
  glue.graph().build_at(glue.origin, glue.position);
  const Value moved = make(glue, inputs, {stored.dtype(), glue.output().type().shape, stored.type().quantization});
  moved.tensor().origin = glue.output().origin();
  return glue.output().has_rank() ? known_to_be(moved, glue.output().shape()) : moved;
}

// The first tensor that holds `x` in integers. Empty if there is none.
Value quantized_after(Value x) {
  if (has_one_scale(x.type())) return x;
  if (x.dtype() != DType::FLOAT32) return {};
  for (const auto [node, index] : x.uses()) {
    if (index != 0 || (node->op != Op::QUANTIZE && !is_glue(*node))) continue;
    if (const Value stored = quantized_after(node->output())) return stored;
  }
  return {};
}

Value quantized_before(Value y);

// In the type of the first, with room for the numbers of all.
Type covering_all(std::span<const Value> parts) {
  float low = 0;
  float high = 0;
  for (const Value part : parts) {
    const Quantization& own = *part.type().quantization;
    const int64_t zero_point = own.zero_points.empty() ? 0 : own.zero_points[0];
    low = std::min(low, own.scales[0] * static_cast<float>(stored_range(part.dtype()).low - zero_point));
    high = std::max(high, own.scales[0] * static_cast<float>(stored_range(part.dtype()).high - zero_point));
  }
  return spanning(low, high, parts[0].dtype());
}

// The quantizer joins outputs in float if their ranges lie far apart, but an integer edge has only one scale.
Value joined_as_integers(const Node& concatenation) {
  std::vector<Value> parts;
  for (const Value x : concatenation.inputs()) parts.push_back(quantized_before(x));
  if (std::ranges::contains(parts, Value())) return {};
  const Type encoding = covering_all(parts);
  Graph& graph = concatenation.graph();
  graph.build_at(concatenation.origin, concatenation.position);
  for (Value& part : parts) part = converted(part, encoding);
  graph.model().report(Severity::Warning, concatenation.origin.main,
                       cat("for an integer output, its parts are rounded to one scale, ",
                           encoding.quantization->scales[0], ". The reported accuracy does not include that"));
  return make(concatenation, parts, encoding);
}

// The integers that `y` is made from, in its shape. Empty if there are none.
Value quantized_before(Value y) {
  const Node* node = y.producer();
  if (y.producer_if(Op::QUANTIZE) && differ_in_sign(node->input(0).type(), y.type())) return node->input(0);
  if (has_one_scale(y.type())) return y;
  if (y.producer_if(Op::CONCATENATION) && y.dtype() == DType::FLOAT32) return joined_as_integers(*node);
  if (!node || y.dtype() != DType::FLOAT32 || (node->op != Op::DEQUANTIZE && !is_glue(*node))) return {};
  const Value stored = quantized_before(node->input(0));
  return stored && is_glue(*node) ? moved_like(*node, stored) : stored;
}

// Makes the readers of `old` read `fresh`, which holds the same numbers in another encoding.
void read_instead(Value old, Value fresh) {
  Graph& graph = old.graph();
  for (const auto [node, index] : std::vector(old.uses().begin(), old.uses().end())) {
    if (index != 0) continue;
    if (node->op == Op::QUANTIZE && differ_in_sign(fresh.type(), node->output().type())) {
      read_instead(node->output(), fresh);
    } else if (node->op == Op::QUANTIZE || (node->op == Op::DEQUANTIZE && node->output().dtype() == DType::FLOAT32)) {
      graph.build_at(node->origin, node->position);
      const Value result = converted(fresh, node->output().type());
      if (result != fresh) result.tensor().origin = node->output().origin();
      graph.redirect(node->output(), result);
    } else if (is_glue(*node) && !old.type().is_quantized() && quantized_after(node->output())) {
      read_instead(node->output(), moved_like(*node, fresh));
    }
  }
  graph.build_at({}, 0);
  const Value stand_in = converted(fresh, old.type());
  if (old.producer()) stand_in.tensor().origin = old.origin();
  graph.redirect(old, stand_in);
}

}  // namespace

bool can_be_exposed(DType dtype) {
  return std::ranges::contains(std::array{DType::FLOAT32, DType::INT8, DType::UINT8, DType::INT16}, dtype);
}

Value converted(Value x, const Type& encoding) {
  if (same_encoding(x.type(), encoding)) return x;
  return make(encoding.is_quantized() ? Op::QUANTIZE : Op::DEQUANTIZE, {x}, encoding);
}

std::optional<Type> reencode_input(Graph& graph, size_t position, DType dtype, const std::optional<Type>& encoding) {
  const Value old = graph.inputs()[position];
  const Value stored = quantized_after(old);
  if (!stored) return std::nullopt;
  const Type type = encoding.value_or(reencoded(stored.type(), dtype).with_shape(old.type().shape));
  read_instead(old, replace_input(graph, position, type));
  return type;
}

std::optional<Type> reencode_output(Graph& graph, size_t position, DType dtype) {
  const auto [name, old] = graph.outputs()[position];
  const Value stored = quantized_before(old);
  if (!stored) return std::nullopt;
  const Type type = reencoded(stored.type(), dtype).with_shape(old.type().shape);
  graph.build_at(old.producer() ? old.producer()->origin : NodeOrigin(), UINT32_MAX);
  graph.set_output(position, {name, converted(stored, type)});
  return type;
}

}  // namespace circlet::edits
