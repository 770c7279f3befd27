#include "ir/graph.h"

#include <algorithm>

#include "support/limits.h"
#include "support/topological.h"

namespace circlet {

Operation::Operation(Op code, std::initializer_list<Option> given)
    : op(code), options(facts(code).options), version(facts(code).first_version) {
  for (const Option& option : given) options.set(option);
}

std::string Operation::name() const {
  return stored_op() == Op::CUSTOM ? cat("CUSTOM:", custom_code) : to_text(stored_op());
}

Activation Node::activation() const {
  constexpr std::string_view kField = "fused_activation_function";
  return options.has(kField) ? option<Activation>(kField) : Activation::NONE;
}

bool Node::has_effects() const {
  const auto is_state = [](Value x) { return x && (x.tensor().is_variable || x.dtype() == DType::RESOURCE); };
  const auto contains_effects = [](Graph* graph) {
    return std::ranges::any_of(graph->all_nodes(),
                               [](const Node& node) { return !node.is_erased() && node.has_effects(); });
  };
  return facts(stored_op()).stateful || outputs_.empty() ||
         (stored_op() == Op::CUSTOM && custom_code.contains("Random")) || std::ranges::any_of(inputs_, is_state) ||
         std::ranges::any_of(subgraphs, contains_effects);
}

Graph::Graph(Model& model) : model_(&model), reclaimed_(*this, Op::PLACEHOLDER_FOR_GREATER_OP_CODES) {
  reclaimed_.erased_ = true;
}

Value Graph::add_tensor(Type type, std::string tensor_name) {
  if (type.shape) {
    if (type.shape->size() > limits::kRank)
      fail("a tensor has rank ", type.shape->size(), "; the limit is ", limits::kRank);
    Dims fixed;
    for (const Size& size : *type.shape) {
      if (!size.is_constant()) continue;
      if (size.value() > limits::kDimension) fail("the shape ", *type.shape, " has a size above ", limits::kDimension);
      fixed.push_back(size.value());
    }
    element_count(fixed);
  }
  Tensor& tensor = *tensors_.emplace_back(std::make_unique<Tensor>(this, std::move(type)));
  tensor.slot_ = static_cast<uint32_t>(tensors_.size() - 1);
  tensor.origin.name = std::move(tensor_name);
  return Value(&tensor);
}

Value Graph::add_constant(Constant data, std::shared_ptr<const Quantization> quantization) {
  const Value value = add_tensor({data.dtype(), to_shape(data.dims()), std::move(quantization)});
  value.tensor().data = std::move(data);
  value.tensor().elements_pending = true;
  return value;
}

Value Graph::add_input(std::string input_name, Type type) {
  inputs_.emplace_back();
  set_input(inputs_.size() - 1, add_tensor(std::move(type), std::move(input_name)));
  return inputs_.back();
}

void Graph::set_input(size_t index, Value value) {
  const Value old = std::exchange(inputs_.at(index), value);
  if (old) {
    std::erase_if(size_sources, [&](const auto& source) { return source.second.tensor == old; });
    computed_sizes.clear();
  }
  for (int64_t axis = 0; value.has_rank() && axis < value.rank(); ++axis) {
    if (!value.size(axis).is_constant()) size_sources.try_emplace(value.size(axis), value, axis);
  }
}

void Graph::add_output(std::string output_name, Value value) {
  ++value.tensor().output_uses;
  value.tensor().first_output = std::min(value.tensor().first_output, static_cast<uint32_t>(outputs_.size()));
  outputs_.push_back({std::move(output_name), value});
}

void Graph::set_output(size_t index, Output output) {
  ++output.value.tensor().output_uses;
  output.value.tensor().first_output = std::min(output.value.tensor().first_output, static_cast<uint32_t>(index));
  --outputs_.at(index).value.tensor().output_uses;
  outputs_[index] = std::move(output);
}

void Graph::build_at(NodeOrigin origin, uint32_t position) {
  if (origin.main) conditions.source_node = *origin.main;
  origin_ = std::move(origin);
  position_ = position;
}

Node& Graph::add_node(Operation operation, std::vector<Value> inputs, std::vector<Type> results) {
  if (std::ssize(nodes_) >= limits::kNodes) fail("the graph has more than ", limits::kNodes, " operators");
  std::vector<Value> outputs;
  outputs.reserve(results.size());
  for (Type& type : results) outputs.push_back(add_tensor(std::move(type)));
  Node& node = *nodes_.emplace_back(std::make_unique<Node>(*this, std::move(operation)));
  // A source's version speaks of the source's node, not of one that is modelled on it. The writer finds the new one.
  if (node.op != Op::CUSTOM) node.version = facts(node.op).first_version;
  node.id_ = static_cast<uint32_t>(nodes_.size() - 1);
  node.origin = origin_;
  node.position = position_;
  node.inputs_ = std::move(inputs);
  node.outputs_ = std::move(outputs);
  node.use_slots_.resize(node.inputs_.size());
  for (uint32_t i = 0; i < node.inputs_.size(); ++i) link(node, i);
  for (const Value output : node.outputs_) output.tensor().producer = &node;
  return node;
}

void Graph::link(Node& node, uint32_t index) {
  if (!node.inputs_[index]) return;
  Tensor& tensor = node.inputs_[index].tensor();
  if (tensor.graph != this) bug(node.name(), " reads a value of another graph");
  node.use_slots_[index] = static_cast<uint32_t>(tensor.uses.size());
  tensor.uses.push_back({&node, index});
}

void Graph::unlink(Node& node, uint32_t index) {
  if (!node.inputs_[index]) return;
  std::vector<Use>& uses = node.inputs_[index].tensor().uses;
  const Use moved = uses[node.use_slots_[index]] = uses.back();
  moved.node->use_slots_[moved.index] = node.use_slots_[index];
  uses.pop_back();
}

void Graph::set_node_input(Node& node, size_t index, Value value) {
  unlink(node, static_cast<uint32_t>(index));
  node.inputs_[index] = value;
  link(node, static_cast<uint32_t>(index));
}

void Graph::redirect(Value from, Value to) {
  if (from == to) return;
  while (!from.uses().empty()) set_node_input(*from.uses().back().node, from.uses().back().index, to);
  for (size_t i = from.tensor().first_output; from.is_output(); ++i) {
    if (outputs_[i].value == from) set_output(i, {outputs_[i].name, to});
  }
}

void Graph::erase(Node& node) {
  if (std::exchange(node.erased_, true)) return;
  for (uint32_t i = 0; i < node.inputs_.size(); ++i) unlink(node, i);
  erased_.push_back(&node);
}

void Graph::remember_cached_values() {
  const auto remember = [](Value x) {
    if (x) x.tensor().is_remembered = true;
  };
  for (const auto& [size, source] : size_sources) remember(source.tensor);
  for (const auto& [size, value] : computed_sizes) remember(value);
  for (const auto& [order, value] : permutations) remember(value);
  for (const auto& [value, shape] : computed_shapes) {
    remember(value);
    remember(shape);
  }
  std::ranges::for_each(inputs_, remember);
}

void Graph::reclaim() {
  // Going through the caches must not cost more than the rest.
  const size_t cached = size_sources.size() + computed_sizes.size() + computed_shapes.size() + inputs_.size();
  if (erased_.size() < cached + permutations.size()) return;
  remember_cached_values();
  const auto is_needed = [](Value x) { return x.is_read() || x.tensor().is_remembered; };
  std::vector<uint32_t> slots;
  for (Node* node : std::exchange(erased_, {})) {
    for (const Value x : std::exchange(node->inputs_, {})) {
      if (x && x.constant() && !x.producer() && !is_needed(x)) slots.push_back(x.tensor().slot_);
    }
    if (std::ranges::any_of(node->outputs_, is_needed)) continue;
    for (const Value y : node->outputs_) slots.push_back(y.tensor().slot_);
    nodes_[node->id_].reset();
  }
  // Last, since one of those nodes may have read another's result.
  for (const uint32_t slot : slots) tensors_[slot].reset();
}

void Graph::erase_dead_nodes() {
  std::vector<Node*> candidates;
  for (Node& node : all_nodes()) candidates.push_back(&node);
  erase_unread(std::move(candidates));
}

std::vector<const Node*> Graph::erase_unread(std::vector<Node*> candidates) {
  std::vector<const Node*> erased;
  while (!candidates.empty()) {
    Node& node = *candidates.back();
    candidates.pop_back();
    if (node.erased_ || std::ranges::any_of(node.outputs_, &Value::is_read) || node.has_effects()) continue;
    erase(node);
    erased.push_back(&node);
    for (const Value input : node.inputs_) {
      if (input && input.producer()) candidates.push_back(input.producer());
    }
  }
  return erased;
}

std::vector<Node*> Graph::schedule() const {
  // Sorting by copies of the keys spares a cache miss for each comparison.
  std::vector<std::pair<uint32_t, uint32_t>> positions_and_ids;
  size_t input_count = 0;
  for (const std::unique_ptr<Node>& node : nodes_) {
    if (!node || node->erased_) continue;
    positions_and_ids.emplace_back(node->position, node->id_);
    input_count += node->inputs_.size();
  }
  if (!std::ranges::is_sorted(positions_and_ids)) std::ranges::sort(positions_and_ids);

  constexpr size_t kErased = SIZE_MAX;
  std::vector<Node*> roots;
  std::vector<size_t> places(nodes_.size(), kErased);
  for (const auto& [position, id] : positions_and_ids) {
    places[id] = roots.size();
    roots.push_back(nodes_[id].get());
  }
  std::vector<size_t> all_needs;
  all_needs.reserve(input_count);
  std::vector<std::span<const size_t>> needs;
  needs.reserve(roots.size());
  for (const Node* node : roots) {
    const size_t first = all_needs.size();
    for (const Value input : node->inputs_) {
      const Node* producer = input ? input.producer() : nullptr;
      if (!producer) continue;
      if (places[producer->id_] == kErased) bug("a result of an erased ", producer->name(), " is still read");
      all_needs.push_back(places[producer->id_]);
    }
    needs.push_back(std::span(all_needs).subspan(first));
  }
  std::vector<Node*> order;
  for (const size_t i :
       topological_order(needs, [&](size_t at) { bug("the graph has a cycle through ", roots[at]->name()); })) {
    order.push_back(roots[i]);
  }
  return order;
}

}  // namespace circlet
