// Changing the layout of one node: making it work on transposed data.
//
//   PAD(x, paddings)  ->  TRANSPOSE(PAD(TRANSPOSE(x, p), the paddings reordered by p), the inverse of p)
//
// Each operator's LayoutTraits say what that takes. Layout assignment and the rules on transposes both build on this.
#pragma once

#include "passes/match.h"

namespace circlet::passes {

// Given its data transposed by `input_order`, a node can give its results transposed by `result_order`. The two differ
// where it drops, merges or splits axes.
struct LayoutChange {
  Permutation input_order;
  Permutation result_order;
  std::vector<uint32_t> transposed_inputs;  // One of a lower rank first gains leading axes.
};

// The change that has this order on one side. Absent if the node is tied to its layout.
std::optional<LayoutChange> change_for_inputs(const Node& node, const Permutation& input_order);
std::optional<LayoutChange> change_for_results(const Node& node, const Permutation& result_order);

// The node's results, computed in the changed layout and transposed back.
std::vector<Value> in_changed_layout(const Node& node, const LayoutChange& change);

// Whether no operand or result has a higher rank.
bool has_rank_within(const Node& node, int64_t highest);

}  // namespace circlet::passes
