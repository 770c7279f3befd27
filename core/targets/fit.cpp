#include "targets/fit.h"

#include "ops/traits.h"
#include "passes/rewriter.h"
#include "targets/half_weights.h"
#include "targets/hazards.h"
#include "targets/legalizer.h"
#include "targets/steps.h"

namespace circlet {

using namespace targets;

Fitter::Fitter(Model& model, const Target& target) : model_(model), target_(target), judge_(target) {
  if (!target.is_default() || model.format == Format::Onnx) return;
  for (Graph* graph : model.live_graphs()) {
    for (const Node& node : graph->all_nodes()) {
      if (const Defect* defect = node.is_erased() ? nullptr : judge_.obstacle(node).defect)
        sources_own_.emplace(defect, node.origin.main);
    }
    for (const Hazard* hazard : judge_.hazards()) {
      for (const Site& site : hazard->find(*graph))
        sources_own_.emplace(hazard, site.node ? site.node->origin.main : std::nullopt);
    }
  }
}

bool Fitter::is_the_sources_own(Fault fault, const Node* node) const {
  if (!node) return sources_own_.contains({fault, std::nullopt});
  return std::ranges::any_of(node->origin.all, [&](uint32_t source) { return sources_own_.contains({fault, source}); });
}

bool Fitter::should_improve(const Node& node, const Finding& finding) const {
  if (finding.grade == Grade::Runs) return false;
  const bool is_light_work =
      prominence(node.op) == Prominence::Elementwise || prominence(node.op) == Prominence::Computation;
  if (keeps_integers_ && finding.grade == Grade::FallsBack && is_light_work && (kind_of(node) & kQuantized) != 0)
    return false;
  if (!target_.is_default() || model_.format == Format::Onnx) return true;
  return finding.defect && !is_the_sources_own(finding.defect, &node);
}

void Fitter::legalize(const RuleRequest& rules, bool cleans_up, bool (*is_chosen)(const Node&)) {
  Legalizer legalizer(judge_, rules);
  const passes::Matcher improve = [&](const Node& node) {
    if (is_chosen && !is_chosen(node)) return no_match;
    const Finding finding = judge_.provisional(node);
    return should_improve(node, finding) ? legalizer.improve(node, finding.grade) : no_match;
  };
  for (Graph* graph : model_.live_graphs()) {
    // For a named target, any reshape may be one of too high a rank.
    const size_t first_new = target_.is_default() ? graph->all_nodes().size() : 0;
    passes::Rules steps = cleans_up ? clean_up_rules(first_new) : passes::Rules();
    steps.push_back({.name = "legalize", .matcher = improve});
    // Only a rule that names it is shown a node with state.
    steps.push_back({.name = "legalize", .roots = {Op::UNIDIRECTIONAL_SEQUENCE_LSTM}, .matcher = improve});
    passes::RuleIndex index(std::move(steps));
    Counts firings;
    passes::Rewriter(*graph, firings, {.verifies = rules.verifies}).run(index);
  }
  for (const auto& [name, count] : legalizer.counts()) rewrites_[name] += count;
}

bool Fitter::guard_hazards() {
  std::vector<const Hazard*> hazards = judge_.hazards();
  if (!target_.is_default()) hazards.push_back(&kOutputWithTwoNames);
  bool has_guarded = false;
  for (Graph* graph : model_.live_graphs()) {
    for (const Hazard* hazard : hazards) {
      if (target_.is_default() && !hazard->is_silent && model_.format != Format::Onnx) continue;
      for (const Site& site : hazard->find(*graph)) {
        if (is_the_sources_own(hazard, site.node)) continue;
        const bool is_at_node = site.node && site.graph == graph;
        site.graph->build_at(site.node ? site.node->origin : NodeOrigin(),
                             is_at_node ? site.node->position : UINT32_MAX);
        hazard->guard(site);
        has_guarded = true;
      }
    }
  }
  return has_guarded;
}

void Fitter::report_what_is_left() const {
  const bool made_every_node = model_.format == Format::Onnx;
  for (const Obstacle& obstacle : survey(model_, judge_).obstacles) {
    if (obstacle.is_silent) {
      model_.report(Severity::Warning, obstacle.source_node, cat(obstacle.reason, "; name your runtime with --target"));
    } else if (made_every_node && obstacle.is_refusal && obstacle.source_node) {
      const SourceNode& source = model_.source_nodes[*obstacle.source_node];
      unsupported("node '", source.name, "' (", source.op, "): ", obstacle.reason);
    }
  }
}

// Last, so that no rewrite has to look through a DEQUANTIZE.
void Fitter::keep_half_weights(const RuleRequest& rules) {
  if (model_.format == Format::Onnx && !rules.switches_on("fold_dequantize")) restore_half_weights(model_, target_);
}

void Fitter::fit_layers() {
  const RuleRequest rules;
  legalize(rules, /*cleans_up=*/true, [](const Node& node) { return prominence(node.op) == Prominence::Layer; });
}

void Fitter::fit_floats(const RuleRequest& rules) {
  if (!target_.is_default()) {
    for (Graph* graph : model_.live_graphs()) graph->erase_dead_nodes();
    narrow_types(model_, judge_);
  }
  legalize(rules, /*cleans_up=*/true);
  keeps_integers_ = true;
}

Survey Fitter::fit(const RuleRequest& rules) {
  if (model_.format == Format::Onnx) keep_infinite_outputs(model_.main());
  if (target_.is_default()) {
    // Most models need nothing, and are spared the passes below.
    const Survey first = survey(model_, judge_);
    if (first.obstacles.empty() && first.fallback.empty()) {
      keep_half_weights(rules);
      return {};
    }
  } else {
    for (Graph* graph : model_.live_graphs()) {
      graph->erase_dead_nodes();
      // The writer raises each as far as it must. A source's own may be one that the runtime does not know.
      for (Node& node : graph->all_nodes())
        node.version = node.op == Op::CUSTOM ? node.version : facts(node.op).first_version;
    }
    narrow_types(model_, judge_);
    read_bytes_as_quantized(model_, judge_);
    if (!target_.takes_scalar_inputs) give_scalar_inputs_an_axis(model_);
  }
  legalize(rules, /*cleans_up=*/true);
  // A guard may need rewriting itself, and must not be cleaned away.
  if (guard_hazards()) legalize(rules, /*cleans_up=*/false);
  keep_half_weights(rules);
  if (!target_.is_default()) return survey(model_, judge_);
  report_what_is_left();
  return {};
}

}  // namespace circlet
