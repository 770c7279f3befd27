#include "passes/optimize.h"

#include <algorithm>

#include "passes/constants.h"
#include "passes/interface.h"
#include "passes/layout.h"
#include "passes/names.h"
#include "passes/selection.h"

namespace circlet {
namespace {

using namespace passes;

void change_interface(Model& model, const Selection& selection, Firings& firings) {
  const auto count = [&](std::string_view name, int64_t (*change)(Model&)) {
    if (const int64_t changed = selection.has(name) ? change(model) : 0) firings.emplace(name, changed);
  };
  count("dynamic_batch_to_single_batch", fix_batch);
  if (selection.has("change_outputs")) {
    change_outputs(model, selection.value("change_outputs"));
    firings["change_outputs"] = 1;
  }
  if (selection.has("convert_nchw_to_nhwc")) {
    count("nchw_to_nhwc_input_shape", make_inputs_nhwc);
    count("nchw_to_nhwc_output_shape", make_outputs_nhwc);
  } else if (selection.has("nchw_to_nhwc_input_shape") || selection.has("nchw_to_nhwc_output_shape")) {
    model.report(Severity::Warning, {}, "without --convert_nchw_to_nhwc, the inputs and outputs keep their layout");
  }
}

void rewrite(Graph& graph, const Selection& selection, Firings& firings, bool verifies) {
  Rewriter rewriter(graph, firings, verifies);
  const auto run = [&](Stage first, Stage last) {
    RuleIndex rules = selection.rules(first, last);
    rewriter.run(rules);
  };
  for (const Node* node : graph.schedule()) name_transposed_input(*node);
  run(Stage::Recognize, Stage::Recognize);
  if (selection.has("convert_nchw_to_nhwc")) assign_layout(rewriter, selection);
  run(Stage::Recognize, Stage::Fuse);
  run(Stage::Lower, Stage::Lower);
}

}  // namespace

std::map<std::string, int64_t> optimize(Model& model, const OptimizeOptions& options) {
  const Selection selection(options, model.format);
  Firings firings;
  for (Graph& graph : model.graphs) graph.folds_eagerly = false;
  change_interface(model, selection, firings);

  // A Circle or TFLite file keeps even its dead operators unless the user asks for a change.
  const bool prunes = options.level > 0 || !options.flags.empty() || model.format == Format::Onnx;
  for (Graph* graph : model.live_graphs()) {
    const auto merge_constants = [&] {
      if (const int64_t merged = selection.has("remove_duplicate_const") ? merge_equal_constants(*graph) : 0) {
        firings["remove_duplicate_const"] += merged;
      }
    };
    if (prunes) graph->erase_dead_nodes();
    // First too, so that the rules see which weights are shared and make no second copy of them.
    merge_constants();
    if (selection.rewrites() || selection.has("convert_nchw_to_nhwc"))
      rewrite(*graph, selection, firings, options.verifies);
    merge_constants();
  }
  if (selection.has("generate_profile_data")) model.writes_origins = true;
  if (selection.has("mute_warnings")) {
    std::erase_if(model.problems, [](const Problem& problem) { return problem.severity <= Severity::Warning; });
  }
  return firings;
}

void check_options(const OptimizeOptions& options) { const Selection selection(options, Format::Circle); }

std::vector<PassInfo> list_passes() {
  std::vector<PassInfo> passes;
  for (const Rule& rule : all_rules({})) {
    if (!rule.info.description.empty()) passes.push_back(rule.info);
  }
  std::ranges::sort(passes, {}, &PassInfo::name);
  return passes;
}

}  // namespace circlet
