#include "passes/rewriter.h"

#include <algorithm>

#include "builder/refine.h"
#include "ops/ops.h"
#include "passes/origins.h"

namespace circlet::passes {
namespace {

// Whether the rewrite that began at node `first_new` has made this value.
bool is_new(Value value, size_t first_new) {
  if (value.producer()) return value.producer()->id() >= first_new;
  return value.tensor().data && !value.origin() && !value.is_read();
}

// Sizes that were measured on `old` at run time are measured on its replacement.
void move_size_sources(Value old, Value fresh) {
  auto& sources = old.graph().size_sources;
  for (int64_t axis = 0; old.has_rank() && fresh.has_rank() && axis < old.rank(); ++axis) {
    const auto source = old.size(axis).is_constant() ? sources.end() : sources.find(old.size(axis));
    if (source != sources.end() && source->second.tensor == old) source->second.tensor = fresh;
  }
}

}  // namespace

bool is_pure(const Node& node) {
  const auto is_variable = [](Value value) { return value.tensor().is_variable; };
  return node.opaque_reason.empty() && !node.verbatim && !node.has_effects() &&
         std::ranges::none_of(node.outputs(), is_variable);
}

const std::vector<const Rule*>& RuleIndex::at(Op op) {
  const auto [entry, is_first] = by_root_.try_emplace(op);
  for (size_t i = 0; is_first && i < rules_.size(); ++i) {
    if (rules_[i].roots.empty() || std::ranges::contains(rules_[i].roots, op)) entry->second.push_back(&rules_[i]);
  }
  return entry->second;
}

Rewriter::Rewriter(Graph& graph, Counts& firings, Options options)
    : graph_(graph), firings_(firings), options_(options) {
  graph.conditions.stop_recording();
}

void Rewriter::run(RuleIndex& rules) {
  if (rules.empty()) return;
  constexpr int64_t kRewritesPerNode = 50;
  budget_ = kRewritesPerNode * (std::ssize(graph_.all_nodes()) + 200);
  while (sweep(rules)) continue;
  budget_ = INT64_MAX;
}

bool Rewriter::sweep(RuleIndex& rules) {
  pending_.clear();
  for (const Node* node : graph_.schedule()) pending_.push_back(node->id());
  std::ranges::reverse(pending_);
  return settle(rules);
}

bool Rewriter::settle(RuleIndex& rules) {
  bool changed = false;
  while (!pending_.empty()) {
    reclaim();
    Node& node = graph_.all_nodes()[pending_.back()];
    pending_.pop_back();
    // An LSTM's state is the one effect that a rule may take away.
    if (node.is_erased() || !(is_pure(node) || node.op == Op::UNIDIRECTIONAL_SEQUENCE_LSTM)) continue;
    const auto fires = [&](const Rule* rule) {
      return (!rule->roots.empty() || node.op != Op::UNIDIRECTIONAL_SEQUENCE_LSTM) &&
             apply(node, rule->name, rule->matcher);
    };
    changed = std::ranges::any_of(rules.at(node.op), fires) || changed;
  }
  return changed;
}

void Rewriter::reclaim() {
  if (options_.reclaims) graph_.reclaim();
}

// A node that the builder refuses to make, as for an unknown rank, is no reason to refuse the model. A
// ReadFailure is, and passes.
Rewrite Rewriter::build(const Node& node, const Matcher& matcher) const {
  try {
    return matcher(node);
  } catch (const Unsupported&) {
    return no_match;
  } catch (const Error&) {
    if (options_.verifies) throw;
    return no_match;
  }
}

bool Rewriter::apply(Node& node, std::string_view name, const Matcher& matcher) {
  const size_t first_new = graph_.all_nodes().size();
  graph_.build_at({}, node.position);
  const std::vector<Value> values = build(node, matcher).values;
  const auto can_stand_for = [&](Value value, Value old) {
    if (options_.verifies && contradicts(value.type(), old.type()))
      bug(name, " turns ", old.type(), " into ", value.type());
    return value != old && !contradicts(value.type(), old.type()) &&
           (is_new(value, first_new) || same_encoding(value.type(), old.type()));
  };
  if (values.empty() || !std::ranges::equal(values, node.outputs(), can_stand_for)) {
    if (graph_.all_nodes().size() > first_new) graph_.erase_unread(nodes_from(first_new));
    return false;
  }
  replace(node, values, first_new);
  ++firings_[std::string(name)];
  watch_for_cycle(name);
  if (options_.verifies) verify_graph(graph_);
  return true;
}

void Rewriter::replace(Node& node, const std::vector<Value>& values, size_t first_new) {
  for (size_t i = 0; i < values.size(); ++i) {
    const Value old = node.output(i);
    if (is_new(values[i], first_new)) inherit_type(values[i], old);
    inherit_origin(values[i], old);
    move_size_sources(old, values[i]);
    for (const Use use : old.uses()) pending_.push_back(use.node->id());
    graph_.redirect(old, values[i]);
  }
  graph_.erase(node);

  std::vector<Node*> added = nodes_from(first_new);
  std::vector<Node*> candidates = added;
  for (const Value input : node.inputs()) {
    if (input && input.producer()) candidates.push_back(input.producer());
  }
  std::vector<const Node*> removed = graph_.erase_unread(std::move(candidates));
  std::erase_if(removed, [&](const Node* each) { return each->id() >= first_new; });
  removed.insert(removed.begin(), &node);
  std::erase_if(added, [](const Node* each) { return each->is_erased(); });
  inherit_origins(added, removed);
  // Of two equal nodes, the one that stays computes both.
  if (Node* equal = added.empty() ? values[0].producer_if(node.op) : nullptr) equal->origin.add(node.origin.all);
  for (const Node* each : std::views::reverse(added)) pending_.push_back(each->id());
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
