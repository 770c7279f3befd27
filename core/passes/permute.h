// How a permutation of the axes moves through one node. Both the layout pass and the rules on transposes build on it.
#pragma once

#include "passes/match.h"

namespace circlet::passes {

// Given its data inputs transposed by `in`, a node can give its results transposed by `out`.
struct Passage {
  Permutation in, out;
  std::vector<uint32_t> data;  // The inputs that are transposed. One of a lower rank first gains leading axes.
};

// RESHAPE, SQUEEZE or EXPAND_DIMS, to a shape that was inferred and not merely declared.
bool is_reshaping(const Node* node);

// The order `out` for which reshaping transpose(x, in) gives transpose(reshape(x, to), out), if there is one: the axes
// that are merged or split must stay side by side.
std::optional<Permutation> through_reshape(const Shape& from, const Shape& to, const Permutation& in);

// Absent if the node is tied to its layout.
std::optional<Passage> passage_from_inputs(const Node& node, const Permutation& in);
std::optional<Passage> passage_from_results(const Node& node, const Permutation& out);

// The node's results, computed in the other layout and transposed back.
std::vector<Value> permuted_results(const Node& node, const Passage& passage);

}  // namespace circlet::passes
