// Folding a node at a time stops at the first result that is much larger than its operands. A position encoding starts
// with a picture-sized mask of ones, and yet ends small. So whole *chains* of nodes on constants are judged by their
// ends.
#pragma once

#include "passes/rewriter.h"

namespace circlet::passes {

constexpr std::string_view kChainRule = "fold_constant_chains";

// Absent unless `value` follows from small constants alone, at a bounded cost.
std::optional<Array> evaluated(Value value);

void fold_constant_chains(Rewriter& rewriter);

}  // namespace circlet::passes
