// Common subexpressions: a node that does what an earlier one does, to the same inputs, gives way to it.
#include <algorithm>
#include <unordered_map>

#include "passes/constants.h"
#include "passes/match.h"

namespace circlet::passes {
namespace {

// Small constants count by their elements, so that a thousand slices of one tensor do not collide.
size_t hash_of(const Node& node) {
  size_t hash = std::hash<const void*>()(&node.graph()) + static_cast<size_t>(node.op);
  const auto mix = [&](size_t part) { hash = (hash ^ part) * 16777619U + (hash >> 15); };
  for (const Value input : node.inputs()) {
    if (!input) continue;
    if (!input.constant()) {
      mix(std::hash<const void*>()(&input.tensor()));
    } else if (const auto number = float_scalar(input)) {
      mix(std::hash<double>()(*number));
    } else if (const Shape* elements = is_integer(input.dtype()) ? input.elements() : nullptr) {
      for (const Size& element : *elements) mix(static_cast<size_t>(element.offset()));
    }
  }
  return hash;
}

bool are_duplicates(const Node& a, const Node& b) {
  const auto same_input = [](Value x, Value y) { return x == y || same_constant(x, y); };
  // A RESHAPE without a target, and an operator without a rule, have only their declared shapes to tell them apart.
  const auto same_result = [](Value x, Value y) {
    const auto same_size = [](const Size& s, const Size& t) { return s == t || (!s.is_known() && !t.is_known()); };
    return same_encoding(x.type(), y.type()) && x.has_rank() == y.has_rank() &&
           (!x.has_rank() || std::ranges::equal(x.shape(), y.shape(), same_size));
  };
  return &a.graph() == &b.graph() && static_cast<const Operation&>(a) == b &&
         std::ranges::equal(a.inputs(), b.inputs(), same_input) &&
         std::ranges::equal(a.outputs(), b.outputs(), same_result);
}

class SeenNodes {
 public:
  Rewrite operator()(const Node& node) {
    constexpr size_t kMostCandidates = 16;
    // Nothing says that a custom operator gives the same answer twice.
    if (node.op == Op::CUSTOM && !is_custom(&node, "Erf")) return no_match;
    // Most nodes are alone in reading some input. If one gains a twin later, the next sweep finds both.
    if (std::ranges::any_of(node.inputs(), [](Value x) { return x && !x.constant() && x.uses().size() == 1; }))
      return no_match;
    const auto nodes = node.graph().all_nodes();
    std::vector<uint32_t>& candidates = (*seen_)[&node.graph()][hash_of(node)];
    std::erase_if(candidates, [&](uint32_t id) { return nodes[id].is_erased(); });
    for (const uint32_t id : candidates) {
      if (id == node.id()) return no_match;
      if (are_duplicates(node, nodes[id])) return nodes[id].outputs();
    }
    if (candidates.size() < kMostCandidates) candidates.push_back(node.id());
    return no_match;
  }

 private:
  // Nodes' ids, by graph and hash.
  using Table = std::map<const Graph*, std::unordered_map<size_t, std::vector<uint32_t>>>;
  std::shared_ptr<Table> seen_ = std::make_shared<Table>();
};

}  // namespace

Rules duplicate_rules() {
  return {
      {.name = "common_subexpression_elimination",
       .description = "Makes equal operators on equal inputs one",
       .level = 1,
       .stage = Stage::Recognize,
       .matcher = SeenNodes()},
      {.name = "remove_duplicate_const", .description = "Makes equal constants one tensor", .level = 2},
  };
}

}  // namespace circlet::passes
