// The rewrites that all targets share. Each gives a node's results by other operators, types or ranks, and knows
// nothing of any runtime: the legalizer finds out which of them helps.
#pragma once

#include "builder/indices.h"
#include "passes/match.h"

namespace circlet::targets {

using passes::no_match;
using passes::Rewrite;

enum class Occasion : uint8_t {
  Always,
  IfNeeded,  // Not merely to avoid a fallback, since it costs more than that would.
  ForNamedTarget,
  ForDefaultTarget,
};

struct TargetRewrite {
  std::string_view name;
  std::string_view description;  // Empty if an earlier one has the same name.
  std::vector<Op> roots;         // Empty for every operator.
  passes::Matcher build;         // It may give up by throwing.
  Occasion occasion = Occasion::Always;
  std::string_view not_within;  // A rewrite that would only be a detour on the way to this one.
  std::string_view caveat;      // A warning, for the few that do not keep every result.
};

using TargetRewrites = std::vector<TargetRewrite>;

// In the order in which they are tried.
const TargetRewrites& all_rewrites();
const std::vector<const TargetRewrite*>& rewrites_for(Op op);

// The families, one file each under rewrites/.
TargetRewrites constant_rewrites();
TargetRewrites operand_rewrites();
TargetRewrites slice_rewrites();
TargetRewrites gather_rewrites();
TargetRewrites filling_rewrites();
TargetRewrites layer_rewrites();
TargetRewrites convolution_rewrites();
TargetRewrites rank_rewrites();
TargetRewrites quantized_rewrites();
TargetRewrites function_rewrites();
TargetRewrites integer_rewrites();
TargetRewrites reduction_rewrites();
TargetRewrites type_rewrites();
TargetRewrites inexact_rewrites();  // In types.cpp.

// Rules that clean up after the rewrites. They look only at nodes from `first_new` on, and at their readers.
passes::Rules clean_up_rules(size_t first_new);

}  // namespace circlet::targets
