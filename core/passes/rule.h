// A rule looks at one node and, if it matches, builds the values that replace the node's results. It changes nothing
// else: the rewriter redirects the uses, hands origins on, and erases what has become dead.
#pragma once

#include <functional>

#include "passes/optimize.h"

namespace circlet::passes {

// One value for each result of the node, or none if the rule does not match.
struct Rewrite {
  Rewrite() = default;
  // NOLINTBEGIN(google-explicit-constructor): a rule returns its replacement. The empty value is no match.
  Rewrite(Value value) : values(value ? 1 : 0, value) {}
  Rewrite(std::vector<Value> results) : values(std::move(results)) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<Value> values;
};

inline const Rewrite no_match;

// One that remembers things from call to call must hold them as Graph::reclaim() says.
using Matcher = std::function<Rewrite(const Node&)>;

enum class Stage : uint8_t {
  AsRead,     // First, on their own, while each lowering's operators are as the reader made them.
  Recognize,  // Before the layout changes and before a fusion takes a pattern apart. These run with Fuse too.
  Fuse,
  Lower,  // Last, on their own, so that nothing puts together again what they take apart.
};

// Several rules may share a name, and so a flag. Only the first of them has a description.
struct Rule {
  std::string_view name;
  std::string_view description;  // One line.
  int level = kOnRequest;        // The lowest that includes it.
  Stage stage = Stage::Fuse;
  std::vector<Op> roots;  // Empty for every operator.
  Matcher matcher;        // Empty for a step that optimize() takes on the whole graph.
  bool changes_results = false;
  // An operator that some runtimes lack, which the rule makes or removes. See TargetTraits.
  std::string_view makes;
  std::string_view removes;
  // Other rules that can do the same work. A user who switches this one off is told if they fire.
  std::vector<std::string_view> overlaps;
};

using Rules = std::vector<Rule>;

// What a few rules adapt to.
struct Setup {
  const RuleRequest& request;
  Format source = Format::Circle;
};

// The families, one file each under rules/ and layout/. At one node, rules are tried in this order.
Rules folding_rules(const Setup& setup);
Rules duplicate_rules();
Rules custom_rules();
Rules activation_rules();
Rules norm_rules();
Rules rope_rules();
Rules reshape_rules();
Rules transpose_rules(const Setup& setup);
Rules slice_rules();
Rules scale_shift_rules(const Setup& setup);
Rules arithmetic_rules();
Rules clamp_rules();
Rules attention_rules();
Rules matmul_rules();
Rules convolution_rules();
Rules quantization_rules();
Rules dynamic_quantization_rules(const Setup& setup);
Rules blockwise_rules();
Rules int16_rules();
Rules decomposition_rules();
Rules recurrent_rules();
Rules layout_rules();

}  // namespace circlet::passes
