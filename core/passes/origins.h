// Keeping provenance true through a rewrite. See ir/origin.h.
#pragma once

#include "ir/graph.h"

namespace circlet::passes {

// `fresh` has replaced `old`, so it holds the same tensor of the source.
void inherit_origin(Value fresh, Value old);

// If the node is a TRANSPOSE whose result holds a tensor of the source, so does its input, in another order.
void trace_origin_through(const Node& node);

// The nodes `added` now do the work of the nodes `removed`, the first of which is the root of the rewrite.
//
// Transposes and reshapes hand their origins only to each other. The TRANSPOSE after a lowered Conv has that Conv's
// origin, but a RELU that it was moved past computes nothing of the Conv.
void inherit_origins(std::span<Node* const> added, std::span<const Node* const> removed);

}  // namespace circlet::passes
