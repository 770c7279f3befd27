#include "passes/selection.h"

#include <algorithm>

#include "passes/layout.h"

namespace circlet::passes {

Rules all_rules(const Setup& setup) {
  Rules rules;
  for (const Rules& family : {folding_rules(setup),
                              duplicate_rules(),
                              custom_rules(),
                              activation_rules(),
                              norm_rules(),
                              rope_rules(),
                              reshape_rules(),
                              transpose_rules(setup),
                              slice_rules(),
                              scale_shift_rules(setup),
                              arithmetic_rules(),
                              clamp_rules(),
                              attention_rules(),
                              matmul_rules(),
                              convolution_rules(),
                              quantization_rules(),
                              dynamic_quantization_rules(setup),
                              blockwise_rules(),
                              int16_rules(),
                              decomposition_rules(),
                              recurrent_rules(),
                              layout_rules()}) {
    rules.append_range(family);
  }
  return rules;
}

Selection::Selection(const Setup& setup) : request_(setup.request), rules_(all_rules(setup)) {
  choose_defaults();
  for (const Rule& rule : rules_) {
    if (request_.switches_on(rule.name)) chosen_.insert(rule.name);
    if (request_.switches_off(rule.name)) chosen_.erase(rule.name);
  }
  lost_layout_ = has(kLayoutRule) && request_.switches_off(kRuleThatLayoutNeeds);
  if (lost_layout_) chosen_.erase(kLayoutRule);
}

void Selection::choose_defaults() {
  const TargetTraits& target = request_.target;
  for (const Rule& rule : rules_) {
    // ONE's layout pass brings its resolve_ rules along.
    const bool comes_along = rule.name.starts_with("resolve_") && request_.switches_on(kLayoutRule);
    const bool is_needed = !rule.removes.empty() && target.lacks(rule.removes);
    if (rule.level <= request_.level || comes_along || is_needed) chosen_.insert(rule.name);
  }
  for (const Rule& rule : rules_) {
    const bool is_harmful = !rule.makes.empty() && target.lacks(rule.makes);
    if (is_harmful || std::ranges::contains(target.idle_rules, rule.name)) chosen_.erase(rule.name);
  }
}

RuleIndex Selection::rules(Stage first, Stage last) const {
  Rules rules;
  std::ranges::copy_if(rules_, std::back_inserter(rules), [&](const Rule& rule) {
    return rule.matcher && rule.stage >= first && rule.stage <= last && has(rule.name);
  });
  return RuleIndex(std::move(rules));
}

RuleIndex Selection::helpers(std::string_view step, std::initializer_list<std::string_view> names) const {
  Rules rules;
  for (const Rule& rule : rules_) {
    if (!std::ranges::contains(names, rule.name) || request_.switches_off(rule.name)) continue;
    rules.push_back(rule);
    if (!has(rule.name)) rules.back().name = step;
  }
  return RuleIndex(std::move(rules));
}

void Selection::explain(Model& model, const Counts& firings) const {
  if (lost_layout_) {
    model.report(Severity::Note, {},
                 cat(kLayoutRule, " needs ", kRuleThatLayoutNeeds, ", which is switched off, so it is off too"));
  }
  for (const Rule& rule : rules_) {
    if (!request_.switches_off(rule.name)) continue;
    for (const std::string_view other : rule.overlaps) {
      if (!firings.contains(std::string(other))) continue;
      model.report(Severity::Note, {},
                   cat(rule.name, " is switched off, but ", other, " can do the same work, and has fired; --no-", other,
                       " stops that too"));
    }
  }
}

}  // namespace circlet::passes
