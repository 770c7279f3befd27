// Which rules are on: those of the level, adjusted to the target, and last by the user's flags.
#pragma once

#include "passes/rewriter.h"

namespace circlet::passes {

// Every rule, in the order in which they are tried.
Rules all_rules(const Setup& setup);

class Selection {
 public:
  explicit Selection(const Setup& setup);

  const RuleRequest& request() const { return request_; }
  bool has(std::string_view name) const { return chosen_.contains(name); }
  // The rules that are on, of the stages from `first` to `last`.
  RuleIndex rules(Stage first, Stage last) const;
  // The rules that `step` cleans up with. One that is not on by itself counts as part of the step, and one that is
  // switched off is left out.
  RuleIndex helpers(std::string_view step, std::initializer_list<std::string_view> names) const;

  // Tells the user where a rule that they switched off was needed, or where another has done its work.
  void explain(Model& model, const Counts& firings) const;

 private:
  void choose_defaults();

  const RuleRequest& request_;
  Rules rules_;
  std::set<std::string_view> chosen_;
  bool lost_layout_ = false;
};

}  // namespace circlet::passes
