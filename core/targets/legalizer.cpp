#include "targets/legalizer.h"

#include <algorithm>

namespace circlet::targets {
namespace {

// These bound the search for one node of the graph.
constexpr size_t kDeepestAttempt = 7;
constexpr int kMostFailures = 200;

void erase_nodes_from(Graph& graph, size_t first) {
  for (size_t id = first; id < graph.all_nodes().size(); ++id) graph.erase(graph.all_nodes()[id]);
}

// A rewrite may build more than it returns.
void erase_unneeded_from(Graph& graph, size_t first, std::span<const Value> results) {
  const auto is_needed = [&](Value x) { return x.is_read() || std::ranges::contains(results, x); };
  for (size_t id = graph.all_nodes().size(); id > first; --id) {
    Node& node = graph.all_nodes()[id - 1];
    if (std::ranges::none_of(node.outputs(), is_needed)) graph.erase(node);
  }
}

// A size that depends on data is measured on the node's own inputs, since its first tensor may be gone by now.
void measure_sizes_on_inputs(const Node& node) {
  Graph& graph = node.graph();
  for (const Value x : node.inputs()) {
    for (int64_t axis = 0; x && x.has_rank() && axis < x.rank(); ++axis) {
      if (follows_from_inputs(graph, {x.size(axis)})) continue;
      graph.size_sources.insert_or_assign(x.size(axis), TensorAxis{x, axis});
      graph.computed_sizes.erase(x.size(axis));
    }
  }
}

// A rewrite gives up by throwing, as where a size is not fixed or the builder refuses a node.
std::vector<Value> built(const TargetRewrite& rewrite, const Node& node) {
  try {
    const auto count_readers = [&] {
      return std::ranges::fold_left(node.outputs(), size_t{0},
                                    [](size_t sum, Value y) { return sum + y.uses().size(); });
    };
    const size_t readers = count_readers();
    const std::vector<Value> results = rewrite.build(node).values;
    // It has measured a size on the very tensor that it replaces.
    if (count_readers() != readers) return {};
    const auto can_stand_for = [](Value fresh, Value old) {
      return fresh != old && !contradicts(fresh.type(), old.type()) && same_encoding(fresh.type(), old.type());
    };
    return std::ranges::equal(results, node.outputs(), can_stand_for) ? results : std::vector<Value>();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Rewrite Legalizer::improve(const Node& node, Grade grade) {
  if (given_up_.contains(&node)) return no_match;
  root_grade_ = grade;
  for (const Grade worst_allowed : {Grade::Runs, Grade::FallsBack}) {
    if (worst_allowed >= grade || (worst_allowed == Grade::FallsBack && !judge_.target().accelerator)) break;
    failures_left_ = kMostFailures;
    chosen_.clear();
    const std::vector<Value> results = replacement(node, worst_allowed);
    if (results.empty()) continue;
    ++counts_[std::string(chosen_.front()->name)];
    for (const TargetRewrite* rewrite : chosen_) {
      if (!rewrite->caveat.empty())
        node.graph().model().report(Severity::Warning, node.origin.main, std::string(rewrite->caveat));
    }
    return results;
  }
  given_up_.insert(&node);
  return no_match;
}

bool Legalizer::may_try(const TargetRewrite& rewrite, const Node& node) const {
  const auto repeats = [&](const Attempt& attempt) {
    return attempt.op == node.op &&
           (attempt.rewrite->name == rewrite.name || attempt.rewrite->name == rewrite.not_within);
  };
  if (std::ranges::any_of(under_way_, repeats) || rules_.switches_off(rewrite.name)) return false;
  switch (rewrite.occasion) {
    case Occasion::Always:
      return true;
    case Occasion::IfNeeded:
      return root_grade_ > Grade::FallsBack;
    case Occasion::ForNamedTarget:
      return !judge_.target().is_default();
    case Occasion::ForDefaultTarget:
      return judge_.target().is_default() && root_grade_ > Grade::FallsBack;
  }
}

std::vector<Value> Legalizer::replacement(const Node& node, Grade worst_allowed) {
  if (under_way_.size() == kDeepestAttempt) return {};
  Graph& graph = node.graph();
  measure_sizes_on_inputs(node);
  for (const TargetRewrite* rewrite : rewrites_for(node.op)) {
    if (failures_left_ == 0) break;
    if (!may_try(*rewrite, node)) continue;
    const size_t first_new = graph.all_nodes().size();
    const size_t first_chosen = chosen_.size();
    std::vector<Value> results = built(*rewrite, node);
    if (!results.empty()) {
      chosen_.push_back(rewrite);
      under_way_.push_back({rewrite, node.op});
      const bool is_legal = legalize_new_nodes(graph, first_new, results, worst_allowed);
      under_way_.pop_back();
      if (is_legal) return results;
      failures_left_ = std::max(failures_left_ - 1, 0);
    }
    chosen_.resize(first_chosen);
    erase_nodes_from(graph, first_new);
  }
  return {};
}

// Nothing outside the attempt reads its nodes yet, so they can be replaced, or all erased again, without a trace.
bool Legalizer::legalize_new_nodes(Graph& graph, size_t first_new, std::vector<Value>& results, Grade worst_allowed) {
  erase_unneeded_from(graph, first_new, results);
  const size_t end = graph.all_nodes().size();
  for (size_t id = first_new; id < end; ++id) {
    Node& node = graph.all_nodes()[id];
    if (node.is_erased() || judge_.provisional(node).grade <= worst_allowed) continue;
    const std::vector<Value> better = replacement(node, worst_allowed);
    if (better.empty()) return false;
    for (size_t i = 0; i < better.size(); ++i) {
      const Value old = node.output(i);
      if (better[i].producer() && better[i].producer()->id() >= end) inherit_type(better[i], old);
      graph.redirect(old, better[i]);
      std::ranges::replace(results, old, better[i]);
    }
    graph.erase(node);
  }
  return true;
}

}  // namespace circlet::targets
