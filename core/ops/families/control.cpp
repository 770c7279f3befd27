// Operators that call subgraphs. The executor runs them.
#include "ops/entry.h"

namespace circlet::ops {
namespace {

const Graph& subgraph(const Call& op, size_t index, size_t arguments) {
  if (index >= op.operation.subgraphs.size() || !op.operation.subgraphs[index]) fail("a subgraph is missing");
  const Graph& graph = *op.operation.subgraphs[index];
  if (graph.inputs().size() != arguments) {
    fail("it passes ", arguments, " values to a subgraph that takes ", graph.inputs().size());
  }
  return graph;
}

// Sizes that arise inside a subgraph differ from one call to the next.
Inferred seen_from_outside(Type type, const Call& op) {
  const auto is_passed_in = [&](const Size& size) {
    return std::ranges::any_of(op.inputs,
                               [&](Value x) { return x && x.has_rank() && std::ranges::count(x.shape(), size) > 0; });
  };
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
    Size& size = (*type.shape)[axis];
    if (!size.is_known() && !is_passed_in(size)) size = Size::unknown();
  }
  return {.type = std::move(type), .varies = true};
}

void if_shape(ShapeCall& op) {
  const Shape* condition = op.input(0).elements();
  const auto& then_outputs = subgraph(op, 0, op.inputs.size() - 1).outputs();
  const auto& else_outputs = subgraph(op, 1, op.inputs.size() - 1).outputs();
  if (then_outputs.size() != else_outputs.size()) {
    fail("its branches have ", then_outputs.size(), " and ", else_outputs.size(), " outputs");
  }
  const bool never = condition && *condition == Shape{0};
  const bool always = condition && *condition == Shape{1};
  const auto& taken = never ? else_outputs : then_outputs;
  const auto& not_taken = never ? then_outputs : else_outputs;
  op.results.clear();
  for (size_t i = 0; i < then_outputs.size(); ++i) {
    Type type = taken[i].value.type();
    const Type& other = not_taken[i].value.type();
    if (type.dtype != other.dtype) fail("its branches give ", type.dtype, " and ", other.dtype, " for output ", i);
    if (!never && !always) widen(type, other);
    op.results.push_back(seen_from_outside(std::move(type), op));
  }
}

void while_shape(ShapeCall& op) {
  if (subgraph(op, 0, op.inputs.size()).outputs().size() != 1) fail("its condition must have one output");
  const Graph& body = subgraph(op, 1, op.inputs.size());
  if (body.outputs().size() != op.inputs.size()) {
    fail("its body takes ", op.inputs.size(), " values and gives ", body.outputs().size());
  }
  op.results.clear();
  for (const Value carried : body.inputs()) op.results.push_back(seen_from_outside(carried.type(), op));
}

void call_shape(ShapeCall& op) {
  const Graph& callee = subgraph(op, 0, op.inputs.size());
  op.results.clear();
  for (const Output& output : callee.outputs()) op.results.push_back(seen_from_outside(output.value.type(), op));
}

const Family kControlFamily{
    {.op = Op::IF, .shape = if_shape},
    {.op = Op::WHILE, .shape = while_shape},
    {.op = Op::CALL, .shape = call_shape},
    {.op = Op::STABLEHLO_COMPOSITE, .shape = call_shape},
};

}  // namespace
}  // namespace circlet::ops
