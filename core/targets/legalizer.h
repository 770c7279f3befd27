// Chooses among the shared rewrites. No profile says which rewrite to use; they are tried against it.
//
// For a node that the target does not run well, the legalizer builds each rewrite for its operator in turn, and judges
// the new nodes. Any of those may be rewritten again. It keeps the first attempt in which every node ends up good
// enough, and erases the others. So on onert a quantized HARD_SWISH becomes a float one, and that becomes arithmetic.
#pragma once

#include "targets/judge.h"
#include "targets/rewrite.h"

namespace circlet::targets {

class Legalizer {
 public:
  // `rules` says which of the optimizer's rules the user has switched off, since some serve as rewrites.
  Legalizer(const Judge& judge, const RuleRequest& rules) : judge_(judge), rules_(rules) {}

  // The values that replace the node's results. No match if nothing would improve on its grade.
  Rewrite improve(const Node& node, Grade grade);
  // How often each rewrite has been chosen.
  const Counts& counts() const { return counts_; }

 private:
  struct Attempt {
    const TargetRewrite* rewrite;
    Op op;
  };

  std::vector<Value> replacement(const Node& node, Grade worst_allowed);
  bool may_try(const TargetRewrite& rewrite, const Node& node) const;
  bool legalize_new_nodes(Graph& graph, size_t first_new, std::vector<Value>& results, Grade worst_allowed);

  const Judge& judge_;
  const RuleRequest& rules_;
  Grade root_grade_ = Grade::Runs;
  std::vector<Attempt> under_way_;
  std::vector<const TargetRewrite*> chosen_;
  int failures_left_ = 0;
  std::set<const Node*> given_up_;
  Counts counts_;
};

}  // namespace circlet::targets
