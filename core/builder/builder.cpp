#include "builder/builder.h"

#include <algorithm>

#include "builder/access.h"
#include "ops/encoding.h"
#include "ops/ops.h"

namespace circlet {
namespace {

bool has_unknown_size(Value value) { return value && (!value.has_rank() || !is_known(value.shape())); }

void fill_in(Inferred& result, const Type& declared) {
  if (!declared.shape) return;
  if (!result.type.shape) result.type.shape = unknown_shape(std::ssize(*declared.shape));
  Shape& shape = *result.type.shape;
  if (result.varies || shape.size() != declared.shape->size()) return;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!shape[axis].is_known() && (*declared.shape)[axis].is_known()) shape[axis] = (*declared.shape)[axis];
  }
}

std::vector<Type> types_of(std::span<const Inferred> results) {
  std::vector<Type> types;
  types.reserve(results.size());
  for (const Inferred& result : results) types.push_back(result.type);
  return types;
}

// The results as constants, if inference has found all their elements or the evaluator can compute them.
std::optional<std::vector<Constant>> folded(const Operation& operation, std::span<const Value> inputs,
                                            std::span<const Inferred> results) {
  std::vector<Constant> constants;
  for (const Inferred& result : results) {
    if (!result.elements || !is_fixed(*result.elements) || !result.type.is_fixed()) break;
    constants.emplace_back(Array::of(to_dims(*result.elements), to_dims(*result.type.shape)).cast(result.type.dtype));
  }
  if (!results.empty() && constants.size() == results.size()) return constants;
  if (std::ranges::any_of(inputs, [](Value x) { return x && !x.tensor().data; })) return std::nullopt;
  const std::vector<Type> types = types_of(results);
  return is_worth_folding(inputs, types) ? fold(operation, inputs, types) : std::nullopt;
}

// A size that does not follow from the inputs can still be had at run time, from the first tensor that has it.
void note_size_sources(Value value) {
  Graph& graph = value.graph();
  const bool is_subgraph = !graph.conditions.unconditional;
  for (int64_t axis = 0; value.has_rank() && axis < value.rank(); ++axis) {
    const Size& size = value.size(axis);
    if (!size.is_known() || (is_subgraph && !size.is_constant())) graph.size_sources.try_emplace(size, value, axis);
  }
}

std::vector<Inferred> results_of(Graph& graph, const Operation& operation, std::span<const Value> inputs,
                                 std::span<const Type> declared) {
  std::vector<Inferred> results = infer(operation, inputs, declared, graph.conditions);
  if (declared.empty()) return results;
  if (declared.size() != results.size())
    fail("it has ", declared.size(), " outputs, but ", operation.name(), " gives ", results.size());
  // An unknown that comes in through an input is the business of the node that made it.
  const bool inherits_unknowns = std::ranges::any_of(inputs, has_unknown_size);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].varies = results[i].varies || inherits_unknowns;
    fill_in(results[i], declared[i]);
  }
  return results;
}

std::vector<Value> add_inferred(Graph& graph, Operation operation, std::vector<Value> inputs,
                                std::vector<Inferred> results) {
  const std::vector<Value> values = add_uninferred(graph, std::move(operation), std::move(inputs), types_of(results));
  for (size_t i = 0; i < values.size(); ++i) values[i].tensor().elements = std::move(results[i].elements);
  return values;
}

Graph& graph_of(std::span<const Value> inputs) {
  for (const Value input : inputs) {
    if (input) return input.graph();
  }
  fail("a required input is missing");
}

}  // namespace

bool is_worth_folding(std::span<const Value> inputs, std::span<const Type> results) {
  constexpr uint64_t kFreeBytes = 16 << 10;
  uint64_t before = 0;
  uint64_t after = 0;
  for (const Value input : inputs) {
    if (input && !input.tensor().data) return false;
    if (input) before += input.tensor().data->byte_size();
  }
  for (const Type& result : results) {
    if (!result.is_fixed()) return false;
    after += packed_bytes(result.dtype, element_count(to_dims(*result.shape)));
  }
  return after <= before + kFreeBytes;
}

std::vector<Value> add_node(Graph& graph, Operation operation, std::vector<Value> inputs, std::vector<Type> declared) {
  std::vector<Inferred> results = results_of(graph, operation, inputs, declared);
  return add_inferred(graph, std::move(operation), std::move(inputs), std::move(results));
}

std::vector<Value> remake(const Node& node, std::vector<Value> inputs, std::optional<Operation> operation) {
  std::vector<Type> declared;
  for (const Value output : node.outputs()) declared.push_back(output.type().with_shape({}));
  Graph& graph = node.graph();
  const std::vector<Value> results =
      add_node(graph, std::move(operation).value_or(node), std::move(inputs), std::move(declared));
  graph.all_nodes().back().origin = node.origin;
  return results;
}

std::vector<Value> make_all(Operation operation, std::vector<Value> inputs, std::vector<Type> declared) {
  // Any other operator would take the levels for plain integers.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] && inputs[i].type().is_blockwise() && !takes_blocks(operation.op, i))
      unsupported(operation.name(), " cannot read blockwise weights");
  }
  Graph& graph = graph_of(inputs);
  std::vector<Inferred> results = results_of(graph, operation, inputs, declared);
  const std::optional<std::vector<Constant>> constants = folded(operation, inputs, results);
  if (!constants) return add_inferred(graph, std::move(operation), std::move(inputs), std::move(results));
  std::vector<Value> values;
  for (size_t i = 0; i < results.size(); ++i)
    values.push_back(graph.add_constant((*constants)[i], results[i].type.quantization));
  return values;
}

Value make(Operation operation, std::vector<Value> inputs) {
  return make_all(std::move(operation), std::move(inputs)).at(0);
}

Value make(Op op, std::initializer_list<Value> inputs) { return make(Operation(op), std::vector(inputs)); }

Value make(Operation operation, std::vector<Value> inputs, const Type& encoding) {
  return make_all(std::move(operation), std::move(inputs), {encoding.with_shape({})}).at(0);
}

std::vector<Value> add_uninferred(Graph& graph, Operation operation, std::vector<Value> inputs,
                                  std::vector<Type> results) {
  const Node& node = BuilderAccess::add_node(graph, std::move(operation), std::move(inputs), std::move(results));
  std::ranges::for_each(node.outputs(), note_size_sources);
  return node.outputs();
}

std::vector<Value> add_opaque(Graph& graph, std::string name, std::string reason, std::vector<Value> inputs,
                              std::vector<Type> results) {
  Operation operation(Op::CUSTOM);
  operation.custom_code = std::move(name);
  operation.opaque_reason = std::move(reason);
  return add_uninferred(graph, std::move(operation), std::move(inputs), std::move(results));
}

Value scalar(Graph& graph, double number, DType dtype) {
  return graph.add_constant(Array::of<double>({number}, {}).cast(dtype));
}

Value integers(Graph& graph, const Dims& numbers, DType dtype) {
  return integers(graph, numbers, {std::ssize(numbers)}, dtype);
}

Value integers(Graph& graph, const Dims& numbers, Dims dims, DType dtype) {
  for (const int64_t number : numbers) {
    if (dtype == DType::INT32 && !std::in_range<int32_t>(number))
      unsupported("the number ", number, " does not fit in 32 bits");
  }
  return graph.add_constant(Array::of(numbers, std::move(dims)).cast(dtype));
}

Value filled(Graph& graph, Dims dims, double number, DType dtype) {
  return graph.add_constant(Constant(Array::of<double>({number}, {}).cast(dtype)).broadcast(std::move(dims)));
}

}  // namespace circlet
