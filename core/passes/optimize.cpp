#include "passes/optimize.h"

#include "passes/constant_chains.h"
#include "passes/constants.h"
#include "passes/layout.h"
#include "passes/origins.h"

namespace circlet {
namespace {

using namespace passes;

bool spares_a_fold(const RuleRequest& request) {
  return std::ranges::any_of(request.switches,
                             [](const auto& entry) { return !entry.second && entry.first.starts_with("fold_"); });
}

void optimize_graph(Graph& graph, const Selection& selection, Counts& firings) {
  Rewriter rewriter(graph, firings, {.verifies = selection.request().verifies, .reclaims = true});
  const auto run = [&](Stage first, Stage last) {
    RuleIndex rules = selection.rules(first, last);
    rewriter.run(rules);
  };
  const auto merge_constants = [&] {
    const std::string rule = "remove_duplicate_const";
    if (const int64_t merged = selection.has(rule) ? merge_equal_constants(graph) : 0) firings[rule] += merged;
  };

  // First too, so that the rules see which weights are shared and make no second copy of them.
  merge_constants();
  if (selection.has(kLayoutRule) || !selection.rules(Stage::AsRead, Stage::Lower).empty()) {
    for (const Node* node : graph.schedule()) trace_origin_through(*node);
  }
  run(Stage::AsRead, Stage::AsRead);
  run(Stage::Recognize, Stage::Recognize);
  if (selection.has(kChainRule) && !spares_a_fold(selection.request())) fold_constant_chains(rewriter);
  if (selection.has(kLayoutRule)) assign_layout(rewriter, selection);
  run(Stage::Recognize, Stage::Fuse);
  run(Stage::Lower, Stage::Lower);
  merge_constants();
}

void explain_folds_by_reader(Model& model, const RuleRequest& request) {
  for (const auto& [rule, is_on] : request.switches) {
    if (is_on || !rule.starts_with("fold_") || rule == "fold_dequantize" || rule == "fold_densify") continue;
    model.report(Severity::Note, {},
                 cat(rule, " is switched off, but an ONNX model's constants and shapes are folded as it is read"));
  }
}

}  // namespace

Counts optimize(Model& model, const RuleRequest& request) {
  const Selection selection({request, model.format});
  // A Circle or TFLite file keeps even its dead operators unless the user asks for a rewrite.
  const bool prunes = request.level > 0 || !request.switches.empty();
  for (SourceTensor& tensor : model.source_tensors) tensor.value = {};
  Counts firings;
  for (Graph* graph : model.live_graphs()) {
    if (prunes) graph->erase_dead_nodes();
    optimize_graph(*graph, selection, firings);
  }
  selection.explain(model, firings);
  if (model.format == Format::Onnx) explain_folds_by_reader(model, request);
  return firings;
}

std::vector<RuleSummary> list_rules() {
  const RuleRequest defaults;
  std::vector<RuleSummary> summaries;
  for (const Rule& rule : all_rules({defaults})) {
    if (!rule.description.empty()) summaries.push_back({rule.name, rule.description, rule.level, rule.changes_results});
  }
  return summaries;
}

}  // namespace circlet
