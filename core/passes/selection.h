// Which rules a level and a list of flags turn on.
#pragma once

#include "passes/rewriter.h"

namespace circlet::passes {

// Every rule and option, in the order in which they are tried.
Rules all_rules(const Setup& setup);

class Selection {
 public:
  // Throws UsageError for a flag that does not exist, and Unsupported for one that Circlet only knows by name.
  Selection(const OptimizeOptions& options, Format source);

  bool has(std::string_view name) const { return chosen_.contains(name); }
  // The text after the flag's `=`.
  const std::string& value(std::string_view name) const { return chosen_.find(name)->second; }
  // Whether any rule is on that looks at nodes.
  bool rewrites() const;
  // The rules that are on, of the stages from `first` to `last`.
  RuleIndex rules(Stage first, Stage last) const;
  // These rules, whether they are on or not.
  RuleIndex named(std::initializer_list<std::string_view> names) const;

 private:
  void choose_defaults(const Setup& setup, bool nhwc_io);

  Rules rules_;
  std::map<std::string, std::string, std::less<>> chosen_;
};

}  // namespace circlet::passes
