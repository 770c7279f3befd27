#include "passes/origins.h"

#include <algorithm>

#include "passes/match.h"

namespace circlet::passes {
namespace {

bool is_glue(const Node* node) { return prominence(node->op) == Prominence::Glue; }

// The removed node that a new one is named after.
const Node& predecessor_of(const Node& added, std::span<const Node* const> removed) {
  if (const auto same = std::ranges::find(removed, added.op, &Node::op); same != removed.end()) return **same;
  if (is_glue(&added)) return *removed.front();
  return **std::ranges::max_element(removed, {}, [](const Node* node) { return prominence(node->op); });
}

}  // namespace

void inherit_origin(Value fresh, Value old) {
  if (!fresh.origin()) fresh.tensor().origin = old.origin();
  if (const Node* producer = fresh.producer()) trace_origin_through(*producer);
}

void trace_origin_through(const Node& node) {
  const std::optional<Permutation> permutation = permutation_of(&node);
  if (permutation && !node.input(0).origin() && node.input(0).producer())
    node.input(0).tensor().origin = node.output().origin().transposed(inverse(*permutation));
}

void inherit_origins(std::span<Node* const> added, std::span<const Node* const> removed) {
  // remake() has given some nodes their origins already, and those source nodes need no other heir.
  std::set<uint32_t> carried;
  for (Node* node : added) {
    if (!is_glue(node)) carried.insert_range(node->origin.all);
    if (node->origin.main) continue;
    if (const auto main = predecessor_of(*node, removed).origin.main) node->origin = NodeOrigin::of(*main);
  }
  const bool adds_only_glue = std::ranges::all_of(added, is_glue);
  for (const Node* old : removed) {
    std::vector<uint32_t> sources = old->origin.all;
    std::erase_if(sources, [&](uint32_t source) { return carried.contains(source); });
    for (Node* node : added) {
      if (adds_only_glue || is_glue(node) == is_glue(old)) node->origin.add(sources);
    }
  }
}

}  // namespace circlet::passes
