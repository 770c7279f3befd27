// The optimizer as the rest of the core sees it.
#pragma once

#include <functional>

#include "ir/model.h"

namespace circlet {

// What the optimizer asks of the runtime that the result is for. targets/ supplies it.
struct TargetTraits {
  // By Operation::name(). Rules that make such an operator are off unless asked for, and those that remove it are on.
  std::function<bool(std::string_view op)> lacks = [](std::string_view) { return false; };
  std::vector<std::string_view> idle_rules;  // Those that would do this runtime no good.
  bool needs_plain_weights = false;          // It cannot take float16 or sparse ones.
  bool rounds_asymmetrically = true;         // Its hybrid kernels give the data a zero point.
  int64_t highest_layout_rank = 5;           // Up to which it broadcasts and slices in any order of the axes.
};

struct RuleRequest {
  int level = 2;
  std::map<std::string, bool, std::less<>> switches;  // The rules that flags have switched on or off.
  TargetTraits target;
  // Checks the whole graph after every rewrite. For tests: it takes quadratic time.
  bool verifies = false;

  bool switches_on(std::string_view rule) const { return switches.contains(rule) && switches.find(rule)->second; }
  bool switches_off(std::string_view rule) const { return switches.contains(rule) && !switches.find(rule)->second; }
};

// Returns how often each rule fired. What it replaces is freed, so no node or value may be held across it.
Counts optimize(Model& model, const RuleRequest& request);

// The level of a rule that no level includes.
constexpr int kOnRequest = 3;

struct RuleSummary {
  std::string_view name;
  std::string_view description;
  int level;
  bool changes_results;
};

std::vector<RuleSummary> list_rules();

}  // namespace circlet
