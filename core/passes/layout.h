// Whole-graph layout assignment.
//
// A TRANSPOSE proposes an order of the axes to its neighbours. The proposal spreads through every node that can work
// in that order, which gives a region. Nodes at the region's edge that gain nothing are peeled off, and if the rest
// needs fewer transposes in the new order than in the old, it is rewritten. Each step lowers the cost, so it ends.
#pragma once

#include "passes/selection.h"

namespace circlet::passes {

void assign_layout(Rewriter& rewriter, const Selection& selection);

}  // namespace circlet::passes
