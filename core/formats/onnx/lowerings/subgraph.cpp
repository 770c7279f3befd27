#include "formats/onnx/lowerings/subgraph.h"

#include <algorithm>

#include "builder/builder.h"
#include "builder/sizes.h"

namespace circlet::onnx {
namespace {

void note_size_sources(Value value) {
  for (int64_t axis = 0; value.has_rank() && axis < value.rank(); ++axis) {
    if (!value.size(axis).is_constant()) value.graph().size_sources.try_emplace(value.size(axis), value, axis);
  }
}

}  // namespace

Subgraph::Subgraph(Graph& outer, std::string name) : outer_(outer), graph_(outer.model().add_graph()) {
  graph_.name = std::move(name);
  const uint32_t source_node = outer.conditions.source_node;
  graph_.build_at(NodeOrigin::of(source_node), source_node);
}

Value Subgraph::parameter(Type type) {
  const Value value = graph_.add_tensor(std::move(type));
  note_size_sources(value);
  return value;
}

Value Subgraph::capture(Value outer) {
  Value& inner = captured_[outer];
  if (inner) return inner;
  if (const Constant* data = outer.constant()) {
    inner = graph_.add_constant(*data, outer.type().quantization);
  } else {
    inner = parameter(outer.type());
    arguments_.push_back({outer, inner});
    inner.tensor().elements = outer.tensor().elements;
    if (outer.has_rank()) offer_sizes(outer.shape());
    if (outer.elements()) offer_sizes(*outer.elements());
  }
  inner.tensor().origin.name = outer.name();
  inner.tensor().resized = outer.tensor().resized;
  return inner;
}

// Makes each symbol or unknown in `sizes` available inside. It becomes an argument only if something reads it.
void Subgraph::offer_sizes(const Shape& sizes) {
  for (const Size& size : sizes) {
    for (const Size& leaf : leaves(size)) {
      if (graph_.size_sources.contains(leaf) || graph_.computed_sizes.contains(leaf)) continue;
      const Value value = graph_.add_tensor({DType::INT32, Shape{1}});
      value.tensor().elements = Shape{leaf};
      graph_.computed_sizes[leaf] = value;
      sizes_.emplace_back(leaf, value);
    }
  }
}

std::vector<Subgraph::Argument> Subgraph::arguments_for(const std::vector<Value>& results) {
  // The results are not outputs yet, so they are counted as such for a moment, to survive the sweep.
  for (const Value result : results) ++result.tensor().output_uses;
  graph_.erase_dead_nodes();
  std::vector<Argument> needed;
  std::ranges::copy_if(arguments_, std::back_inserter(needed), &Value::is_read, &Argument::inner);
  for (const auto& [size, inner] : sizes_) {
    if (inner.is_read()) needed.push_back({sizes_value(outer_, {size}), inner});
  }
  for (const Value result : results) --result.tensor().output_uses;
  return needed;
}

void Subgraph::close(const std::vector<Value>& inputs, const std::vector<Value>& results) {
  // Parameters that did not become inputs must not be measured later.
  graph_.size_sources.clear();
  graph_.computed_shapes.clear();
  graph_.computed_sizes.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    graph_.add_input({}, {});
    graph_.set_input(i, inputs[i]);
    if (inputs[i].name().empty()) inputs[i].tensor().origin.name = cat(graph_.name, "/input_", i);
  }
  for (size_t i = 0; i < results.size(); ++i) graph_.add_output(cat(graph_.name, "/output_", i), results[i]);
}

std::vector<Value> call_subgraphs(Graph& graph, Operation operation, std::vector<Value> inputs,
                                  const std::vector<Type>& types) {
  const std::vector<Value> results = add_node(graph, std::move(operation), std::move(inputs), types);
  for (size_t i = 0; i < results.size(); ++i) {
    if (types[i].shape) known_to_be(results[i], *types[i].shape);
    note_size_sources(results[i]);
  }
  return results;
}

bool Attempt::has(Severity severity) const {
  return std::ranges::any_of(std::span(problems_).subspan(first_),
                             [&](const Problem& problem) { return problem.severity >= severity; });
}

std::vector<Problem> Attempt::withdraw() {
  std::vector<Problem> found(problems_.begin() + static_cast<ptrdiff_t>(first_), problems_.end());
  problems_.resize(first_);
  return found;
}

std::optional<bool> known_truth(Value condition) {
  if (condition.dtype() != DType::BOOL) fail("its condition is ", condition.type(), ", not a boolean");
  if (condition.has_rank()) condition.graph().conditions.equal(product(condition.shape()), 1, "a condition's elements");
  const std::optional<Dims> known = condition.integers();
  return known ? std::optional(known->at(0) != 0) : std::nullopt;
}

}  // namespace circlet::onnx
