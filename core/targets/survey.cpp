#include "targets/survey.h"

#include "targets/forms.h"
#include "targets/hazards.h"

namespace circlet::targets {
namespace {

std::vector<Obstacle> obstacles_at_edges(const Graph& graph, const Target& target) {
  const std::string_view runtime =
      (target.needs_fixed_inputs && target.accelerator ? target.accelerator : target.runtime)->name;
  std::vector<Obstacle> obstacles;
  const auto add = [&](const auto&... words) { obstacles.push_back({.reason = cat(runtime, words...)}); };
  for (const Value input : graph.inputs()) {
    if (target.needs_fixed_inputs && !input.type().is_fixed())
      add(" needs fixed shapes, and input '", input.name(), "' is ", input.type(), " (see --input-shape and --dim)");
    if ((kind_of(input.type()) & target.input_kinds) == 0)
      add(" cannot be given the ", input.dtype(), " input '", input.name(), "'");
    const bool is_scalar_or_empty = input.has_rank() && (input.rank() == 0 || product(input.shape()) == 0);
    if ((!target.takes_scalar_inputs && is_scalar_or_empty) || (!target.takes_empty_edges && is_empty(input)))
      add(" cannot be given input '", input.name(), "' of shape ", input.shape());
  }
  for (const auto& [name, value] : graph.outputs()) {
    if ((kind_of(value.type()) & target.output_kinds) == 0)
      add(" cannot give the ", value.dtype(), " output '", name, "'");
    if (!target.takes_empty_edges && is_empty(value)) add(" cannot give the empty output '", name, "'");
  }
  return obstacles;
}

// Sorting these few afterwards is much quicker than scheduling a large graph.
std::vector<std::pair<const Node*, Finding>> findings_in(Graph& graph, const Judge& judge, size_t most_obstacles) {
  std::vector<std::pair<const Node*, Finding>> findings;
  size_t obstacles = 0;
  for (const Node& node : graph.all_nodes()) {
    Finding finding = node.is_erased() ? Finding() : judge(node);
    if (finding.grade == Grade::Runs) continue;
    if (finding.grade != Grade::FallsBack) ++obstacles;
    findings.emplace_back(&node, std::move(finding));
    if (obstacles == most_obstacles) break;
  }
  std::ranges::stable_sort(findings, {}, [](const auto& entry) { return entry.first->position; });
  return findings;
}

}  // namespace

Survey survey(Model& model, const Judge& judge, size_t most_obstacles) {
  Survey found{.obstacles = obstacles_at_edges(model.main(), judge.target())};
  const bool has_open_input = judge.target().needs_fixed_inputs &&
                              !std::ranges::all_of(model.main().inputs(), [](Value x) { return x.type().is_fixed(); });
  // Nearly every node would say the same again.
  if (has_open_input) return found;
  for (Graph* graph : model.live_graphs()) {
    for (auto& [node, finding] : findings_in(*graph, judge, most_obstacles)) {
      (finding.grade == Grade::FallsBack ? found.fallback : found.obstacles)
          .push_back({.source_node = node->origin.main,
                      .op = node->name(),
                      .reason = std::move(finding.reason),
                      .is_silent = finding.grade == Grade::Miscomputed,
                      .is_refusal = finding.grade == Grade::Refused && !finding.defect && node->opaque_reason.empty()});
    }
    if (found.obstacles.size() >= most_obstacles) return found;
    for (const Hazard* hazard : judge.hazards()) {
      for (const Site& site : hazard->find(*graph)) {
        found.obstacles.push_back({.source_node = site.node ? site.node->origin.main : std::nullopt,
                                   .op = site.node ? site.node->name() : "",
                                   .reason = std::string(hazard->reason),
                                   .is_silent = hazard->is_silent});
      }
    }
  }
  return found;
}

}  // namespace circlet::targets
