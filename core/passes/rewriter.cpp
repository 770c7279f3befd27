#include "passes/rewriter.h"

#include <algorithm>

#include "ops/ops.h"
#include "passes/names.h"

namespace circlet::passes {
namespace {

bool is_read(Value value) { return !value.uses().empty() || value.is_output(); }

bool contradicts(const Type& a, const Type& b) {
  if (a.dtype != b.dtype) return true;
  const auto may_equal = [](const Size& x, const Size& y) { return !never_equal(x, y); };
  return a.shape && b.shape && !std::ranges::equal(*a.shape, *b.shape, may_equal);
}

bool is_new(Value value, size_t first_new) {
  if (value.producer()) return value.producer()->id() >= first_new;
  return value.tensor().data && value.name().empty() && !is_read(value);
}

// Keeps the old expression for each size, unless the new one says more.
void merge_sizes(std::optional<Shape>& fresh, const std::optional<Shape>& old) {
  if (!fresh) fresh = old;
  if (!fresh || !old || fresh->size() != old->size()) return;
  for (size_t i = 0; i < old->size(); ++i) {
    Size& size = (*fresh)[i];
    if (!size.is_constant() && ((*old)[i].is_known() || !size.is_known())) size = (*old)[i];
  }
}

// A new tensor stands for the old one in every way, down to which unknown sizes it shares with other tensors.
void take_over(Tensor& fresh, const Tensor& old) {
  fresh.type.quantization = old.type.quantization;
  if (fresh.data) return;
  merge_sizes(fresh.type.shape, old.type.shape);
  merge_sizes(fresh.elements, old.elements);
}

}  // namespace

bool is_pure(const Node& node) {
  const auto is_variable = [](Value value) { return value.tensor().is_variable; };
  return node.opaque_reason.empty() && !node.has_effects() && std::ranges::none_of(node.outputs(), is_variable);
}

const std::vector<const Rule*>& RuleIndex::at(Op op) {
  const auto [entry, is_first] = by_root_.try_emplace(op);
  if (is_first) {
    std::ranges::copy_if(rules_, std::back_inserter(entry->second), [&](const Rule* rule) {
      return rule->roots.empty() || std::ranges::contains(rule->roots, op);
    });
  }
  return entry->second;
}

void Rewriter::run(RuleIndex& rules) {
  if (rules.empty()) return;
  constexpr int64_t kRewritesPerNode = 50;
  budget_ = kRewritesPerNode * (std::ssize(graph_.all_nodes()) + 200);
  for (bool changed = true; changed; changed = settle(rules)) {
    pending_ = graph_.schedule();
    std::ranges::reverse(pending_);
  }
  budget_ = INT64_MAX;
}

bool Rewriter::settle(RuleIndex& rules) {
  bool changed = false;
  while (!pending_.empty()) {
    Node& node = *pending_.back();
    pending_.pop_back();
    // An LSTM's state is the one effect that a rule may take away.
    if (node.is_erased() || !(is_pure(node) || node.op == Op::UNIDIRECTIONAL_SEQUENCE_LSTM)) continue;
    const auto fires = [&](const Rule* rule) {
      return (!rule->roots.empty() || node.op != Op::UNIDIRECTIONAL_SEQUENCE_LSTM) &&
             apply(node, rule->info.name, rule->matcher);
    };
    changed = std::ranges::any_of(rules.at(node.op), fires) || changed;
  }
  return changed;
}

// A node that the builder refuses to make, as for an unknown rank, is no reason to refuse the model.
Rewrite Rewriter::build(const Node& node, const Matcher& matcher) const {
  try {
    return matcher(node);
  } catch (const Unsupported&) {
    return no_match;
  } catch (const Error&) {
    if (verifies_) throw;
    return no_match;
  }
}

bool Rewriter::apply(Node& node, std::string_view name, const Matcher& matcher) {
  const size_t first_new = graph_.all_nodes().size();
  graph_.build_at({}, node.position);
  if (!node.origins.empty()) graph_.conditions.source_node = node.origins.back();
  const std::vector<Value> values = build(node, matcher).values;
  const auto can_stand_for = [&](Value value, Value old) {
    if (verifies_ && contradicts(value.type(), old.type())) bug(name, " turns ", old.type(), " into ", value.type());
    return value != old && !contradicts(value.type(), old.type()) &&
           (is_new(value, first_new) || same_encoding(value.type(), old.type()));
  };
  if (values.empty() || !std::ranges::equal(values, node.outputs(), can_stand_for)) {
    erase_unread(nodes_from(first_new));
    return false;
  }
  replace(node, values, first_new);
  ++firings_[std::string(name)];
  watch_for_cycle(name);
  if (verifies_) verify_graph(graph_);
  return true;
}

void Rewriter::replace(Node& node, const std::vector<Value>& values, size_t first_new) {
  for (size_t i = 0; i < values.size(); ++i) {
    const Value old = node.output(i);
    if (is_new(values[i], first_new)) take_over(values[i].tensor(), old.tensor());
    if (values[i].name().empty()) values[i].tensor().name = old.name();
    if (const Node* producer = values[i].producer()) name_transposed_input(*producer);
    for (const Use use : old.uses()) pending_.push_back(use.node);
    graph_.redirect(old, values[i]);
  }
  graph_.erase(node);

  std::vector<Node*> heirs = nodes_from(first_new);
  std::vector<Node*> candidates = heirs;
  for (const Value input : node.inputs()) {
    if (input && input.producer()) candidates.push_back(input.producer());
  }
  Origins origins = erase_unread(std::move(candidates));
  merge_origins(origins, node.origins);
  pending_.insert(pending_.end(), heirs.rbegin(), heirs.rend());
  if (heirs.empty() && values[0].producer()) heirs.push_back(values[0].producer());
  for (Node* heir : heirs) merge_origins(heir->origins, origins);
}

Origins Rewriter::erase_unread(std::vector<Node*> candidates) {
  Origins origins;
  while (!candidates.empty()) {
    Node& node = *candidates.back();
    candidates.pop_back();
    if (node.is_erased() || std::ranges::any_of(node.outputs(), is_read) || node.has_effects()) continue;
    graph_.erase(node);
    merge_origins(origins, node.origins);
    for (const Value input : node.inputs()) {
      if (input && input.producer()) candidates.push_back(input.producer());
    }
  }
  return origins;
}

std::vector<Node*> Rewriter::nodes_from(size_t first) const {
  std::vector<Node*> nodes;
  for (size_t id = first; id < graph_.all_nodes().size(); ++id) nodes.push_back(&graph_.all_nodes()[id]);
  return nodes;
}

void Rewriter::watch_for_cycle(std::string_view name) {
  constexpr int64_t kWatchedRewrites = 100;
  if (--budget_ >= 0) return;
  suspects_.insert(name);
  if (budget_ < -kWatchedRewrites) {
    fail("the rules ", join(suspects_), " keep undoing each other; turn one off, as with --no-", name);
  }
}

void verify_graph(Graph& graph) {
  for (const Node* node : graph.schedule()) {
    for (uint32_t index = 0; index < node->inputs().size(); ++index) {
      const auto is_this = [&](const Use& use) { return use.node == node && use.index == index; };
      const Value input = node->input(index);
      if (input && std::ranges::count_if(input.uses(), is_this) != 1)
        bug(node->name(), " is not among its input's uses");
    }
    if (!node->opaque_reason.empty() || !node->subgraphs.empty()) continue;
    std::vector<Type> types;
    for (const Value output : node->outputs()) types.push_back(output.type());
    Conditions conditions;
    const std::vector<Inferred> inferred = infer(*node, node->inputs(), types, conditions);
    for (size_t i = 0; i < types.size(); ++i) {
      if (contradicts(inferred.at(i).type, types[i]))
        bug(node->name(), " gives ", inferred[i].type, ", not ", types[i]);
    }
  }
  for (const Output& output : graph.outputs()) {
    const Node* producer = output.value.producer();
    if (producer && producer->is_erased()) bug("the output ", output.name, " has lost its producer");
  }
}

}  // namespace circlet::passes
