#include "targets/rewrite.h"

#include <algorithm>

namespace circlet::targets {

// Those that change the least come first.
const TargetRewrites& all_rewrites() {
  static const TargetRewrites kAll = [] {
    TargetRewrites all;
    for (const TargetRewrites& family :
         {constant_rewrites(), operand_rewrites(), slice_rewrites(), layer_rewrites(), convolution_rewrites(),
          rank_rewrites(), gather_rewrites(), filling_rewrites(), quantized_rewrites(), type_rewrites(),
          function_rewrites(), integer_rewrites(), reduction_rewrites(), inexact_rewrites()}) {
      all.append_range(family);
    }
    return all;
  }();
  return kAll;
}

const std::vector<const TargetRewrite*>& rewrites_for(Op op) {
  static std::map<Op, std::vector<const TargetRewrite*>> by_root;
  const auto [entry, is_first] = by_root.try_emplace(op);
  if (!is_first) return entry->second;
  for (const TargetRewrite& rewrite : all_rewrites()) {
    if (rewrite.roots.empty() || std::ranges::contains(rewrite.roots, op)) entry->second.push_back(&rewrite);
  }
  return entry->second;
}

}  // namespace circlet::targets
