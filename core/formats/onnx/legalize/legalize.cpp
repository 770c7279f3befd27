#include "formats/onnx/legalize/legalize.h"

#include "formats/onnx/legalize/kernels.h"

namespace circlet::onnx {
namespace {

std::vector<Value> replacement_for(const Node& node, Format target) {
  std::vector<Value> results = in_supported_types(node);
  if (results.empty()) results = in_supported_rank(node, target);
  return results.empty() && target == Format::Circle ? in_form_for_onert(node) : results;
}

void replace(Node& node, const std::vector<Value>& results) {
  Graph& graph = node.graph();
  for (size_t i = 0; i < results.size(); ++i) {
    const Value old = node.output(i);
    if (results[i].name().empty()) results[i].tensor().name = old.name();
    for (auto& [size, anchor] : graph.anchors) {
      if (anchor.first == old) anchor.first = results[i];
    }
    graph.redirect(old, results[i]);
  }
  graph.erase(node);
}

void legalize(Graph& graph, Format target) {
  graph.erase_dead_nodes();
  const bool folded_eagerly = std::exchange(graph.folds_eagerly, true);
  // By index, since the new nodes join the end.
  for (size_t index = 0; index < graph.all_nodes().size(); ++index) {
    Node& node = graph.all_nodes()[index];
    if (node.is_erased() || node.outputs().empty()) continue;
    graph.build_at(node.origins, node.position);
    try {
      if (node.op == Op::WHILE) legalize_body(node);
      if (const std::vector<Value> results = replacement_for(node, target); !results.empty()) replace(node, results);
    } catch (const Unsupported& reason) {
      if (node.origins.empty()) throw;
      const SourceNode& source = graph.model().source_nodes.at(node.origins.back());
      unsupported("node '", source.name, "' (", source.op, "): ", reason.what());
    }
  }
  graph.folds_eagerly = folded_eagerly;
  graph.erase_dead_nodes();
}

}  // namespace

void legalize(Model& model, Format target) {
  keep_infinite_outputs(model.main());
  for (Graph* graph : model.live_graphs()) legalize(*graph, target);
  if (target == Format::Circle) copy_outputs_that_are_read(model.main());
}

}  // namespace circlet::onnx
