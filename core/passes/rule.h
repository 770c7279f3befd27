// A rule looks at one node and, if it matches, builds the values that replace the node's results. It changes nothing
// else: the rewriter redirects the uses, hands names and origins on, and erases what has become dead.
#pragma once

#include <functional>
#include <set>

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

using Matcher = std::function<Rewrite(const Node&)>;

enum class Stage : uint8_t {
  Recognize,  // Before the layout changes and before a fusion takes a pattern apart. These run with Fuse too.
  Fuse,
  Lower,  // Last, on their own, so that nothing puts together again what they take apart.
};

constexpr int kOnRequest = 3;

// Several rules may share a name, and so a flag. Only the first of them has a description.
struct Rule {
  PassInfo info;
  Stage stage = Stage::Fuse;
  std::vector<Op> roots;  // Empty for every operator.
  Matcher matcher;        // Empty for an option that acts on the whole model.
};

using Rules = std::vector<Rule>;

inline PassInfo inexact(std::string_view name, std::string_view description) {
  return {name, description, kOnRequest, false, true};
}

// What was asked for, which a few rules adapt to.
struct Setup {
  int level = 2;
  Format source = Format::Circle;
  Format target = Format::Circle;
  std::set<std::string, std::less<>> requested;  // The rules that a flag turns on.
};

// The families, one file each under rules/. At one node, rules are tried in this order.
Rules folding_rules(const Setup& setup);
Rules duplicate_rules();
Rules custom_rules();
Rules activation_rules();
Rules norm_rules();
Rules rope_rules();
Rules reshape_rules();
Rules transpose_rules();
Rules slice_rules();
Rules scale_shift_rules();
Rules arithmetic_rules();
Rules clamp_rules();
Rules matmul_rules();
Rules convolution_rules();
Rules quantization_rules();
Rules decomposition_rules();
Rules recurrent_rules();

}  // namespace circlet::passes
