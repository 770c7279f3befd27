// Layout assignment: gives each stretch of the graph the order of axes that needs the fewest transposes. It is in
// layout/, and layout/assign.cpp explains it.
#pragma once

#include "passes/selection.h"

namespace circlet::passes {

constexpr std::string_view kLayoutRule = "convert_nchw_to_nhwc";
// A change of layout only adds transposes; it takes this rule to cancel them.
constexpr std::string_view kRuleThatLayoutNeeds = "remove_redundant_transpose";

void assign_layout(Rewriter& rewriter, const Selection& selection);

}  // namespace circlet::passes
