// Plain casts at the edges.
//
// A float16 model computes in float32, so a float32 input replaces the first CAST and adds none.
#include "builder/math.h"
#include "edit/steps.h"

namespace circlet::edits {
namespace {

// Whether a CAST from `from` by way of `through` to `to` only loses what a direct one keeps.
bool is_detour(DType from, DType through, DType to) {
  if (is_float(through)) return is_float(to);
  return is_integer(from) && is_integer(through) && !is_unsigned(through) && bit_width(through) > bit_width(from);
}

// The result of an ARG_MAX or an ARG_MIN, perhaps reshaped, in 32 bits. Empty if `x` is none, or has other readers.
Value as_int32_positions(Value x) {
  const Node* node = x.producer();
  if (!node || x.uses().size() + x.tensor().output_uses > 1) return {};
  if (node->op == Op::ARG_MAX || node->op == Op::ARG_MIN) {
    Operation narrow = *node;
    narrow.options.set({"output_type", DType::INT32});
    return make(narrow, node->inputs());
  }
  const Value narrow =
      node->op == Op::RESHAPE || node->op == Op::EXPAND_DIMS ? as_int32_positions(node->input(0)) : Value();
  return narrow ? make(*node, {narrow, node->input(1)}) : narrow;
}

}  // namespace

void cast_input(Graph& graph, size_t position, DType dtype) {
  const Value old = graph.inputs()[position];
  const Value input = replace_input(graph, position, {dtype, old.type().shape});
  for (const Use use : std::vector(old.uses().begin(), old.uses().end())) {
    const Value result = use.node->outputs().empty() ? Value() : use.node->output();
    if (use.node->op == Op::CAST && is_detour(dtype, old.dtype(), result.dtype()))
      graph.redirect(result, cast(input, result.dtype()));
  }
  graph.redirect(old, cast(input, old.dtype()));
}

void cast_output(Graph& graph, size_t position, DType dtype) {
  auto [name, value] = graph.outputs()[position];
  graph.build_at(value.producer() ? value.producer()->origin : NodeOrigin(), UINT32_MAX);
  if (const Node* old = value.producer_if(Op::CAST); old && is_detour(old->input(0).dtype(), value.dtype(), dtype))
    value = old->input(0);
  if (const Value narrow = dtype == DType::INT64 ? Value() : as_int32_positions(value)) value = narrow;
  graph.set_output(position, {name, cast(value, dtype)});
}

}  // namespace circlet::edits
