#include "targets/fit.h"

#include "passes/rewriter.h"
#include "targets/rewrites.h"

namespace circlet {
namespace {

using namespace passes;
using namespace targets;

std::vector<Value> replacement_for(const Node& node, const Target& target) {
  std::vector<Value> results = in_supported_types(node);
  if (results.empty()) results = in_supported_rank(node, target);
  return results.empty() && target.avoids_onert_faults ? in_form_for_onert(node) : results;
}

void fit_graph(Graph& graph, const Target& target) {
  for (const Node* node : graph.schedule()) {
    if (node->op == Op::WHILE) legalize_body(*node);
  }
  std::string obstacle;
  const auto legalize = [&](const Node& node) -> Rewrite {
    try {
      return replacement_for(node, target);
    } catch (const Unsupported& reason) {
      const SourceNode* source = main_source(node);
      if (obstacle.empty())
        obstacle = source ? cat("node '", source->name, "' (", source->op, "): ", reason.what()) : reason.what();
      return no_match;
    }
  };
  Counts firings;
  RuleIndex rules({{.name = "legalize", .matcher = legalize}});
  Rewriter(graph, firings, false).sweep(rules);
  if (!obstacle.empty()) unsupported(obstacle);
}

void warn_of_operators_that_one_lacks(Model& model) {
  for (const auto& [name, count] : operator_counts(model)) {
    const std::optional<Op> op = op_named(name);
    if (op && !facts(*op).one_imports)
      model.report(Severity::Warning, {},
                   cat("the result has ", name, ", which LiteRT runs but ONE's compiler does not import"));
  }
}

}  // namespace

void fit_to_target(Model& model, const Target& target) {
  // A Circle or TFLite source has chosen its own operators.
  if (model.format != Format::Onnx) return;
  keep_infinite_outputs(model.main());
  for (Graph* graph : model.live_graphs()) fit_graph(*graph, target);
  if (target.avoids_onert_faults) copy_outputs_that_are_read(model.main());
  if (target.goes_to_one) warn_of_operators_that_one_lacks(model);
}

}  // namespace circlet
