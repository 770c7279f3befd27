// Applies rules to a graph until none matches.
//
// A sweep visits the nodes in order. After a rewrite, the new nodes and the readers of their results are visited
// next, so a chain collapses in one sweep and the time is linear in the size of the graph.
#pragma once

#include <set>
#include <unordered_map>

#include "passes/rule.h"

namespace circlet::passes {

// Rules by the operator at their root.
class RuleIndex {
 public:
  explicit RuleIndex(Rules rules) : rules_(std::move(rules)) {}
  RuleIndex(const RuleIndex&) = delete;
  RuleIndex& operator=(const RuleIndex&) = delete;

  bool empty() const { return rules_.empty(); }
  const std::vector<const Rule*>& at(Op op);

 private:
  Rules rules_;
  std::unordered_map<Op, std::vector<const Rule*>> by_root_;
};

class Rewriter {
 public:
  struct Options {
    bool verifies = false;
    // Whether it may free what it has replaced, in run(), sweep(), settle() and reclaim(). See Graph::reclaim().
    bool reclaims = false;
  };

  // `firings` counts the rewrites by rule.
  Rewriter(Graph& graph, Counts& firings, Options options);

  Graph& graph() const { return graph_; }
  // Sweeps to a fixed point. Throws, naming the rules, if they keep undoing each other.
  void run(RuleIndex& rules);
  // Visits every node, and again those that rewrites touch. Returns whether a rule fired.
  bool sweep(RuleIndex& rules);
  // Visits only the nodes that rewrites have touched. Returns whether a rule fired.
  bool settle(RuleIndex& rules);
  // One rewrite, counted under `name`. Returns whether it matched.
  bool apply(Node& node, std::string_view name, const Matcher& matcher);
  void reclaim();

 private:
  Rewrite build(const Node& node, const Matcher& matcher) const;
  void replace(Node& node, const std::vector<Value>& values, size_t first_new);
  std::vector<Node*> nodes_from(size_t first) const;
  void watch_for_cycle(std::string_view name);

  Graph& graph_;
  Counts& firings_;
  Options options_;
  std::vector<uint32_t> pending_;  // Ids of nodes. The last is visited first.
  int64_t budget_ = INT64_MAX;
  std::set<std::string_view> suspects_;
};

// Whether the node may be rewritten, moved or looked through: it was lowered, and it touches no state.
bool is_pure(const Node& node);

// Throws if the graph has a cycle, a broken link, or a type that inference contradicts.
void verify_graph(Graph& graph);

}  // namespace circlet::passes
