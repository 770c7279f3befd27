#include "ir/model.h"

#include <algorithm>

namespace circlet {

std::string to_text(Format format) {
  switch (format) {
    case Format::Onnx:
      return "onnx";
    case Format::Circle:
      return "circle";
    case Format::Tflite:
      return "tflite";
  }
}

std::vector<Graph*> Model::live_graphs() {
  std::vector<Graph*> live;
  std::set<Graph*> seen;
  const auto add = [&](Graph* graph) {
    if (seen.insert(graph).second) live.push_back(graph);
  };
  add(&main());
  for (const Signature& signature : signatures) add(signature.graph);
  std::ranges::for_each(uncalled_graphs, add);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < live.size(); ++i) {
    for (const Node& node : live[i]->all_nodes()) {
      if (!node.is_erased()) std::ranges::for_each(node.subgraphs, add);
    }
  }
  return live;
}

void Model::report(Severity severity, std::optional<uint32_t> source_node, std::string message) {
  if (reported_.emplace(source_node, message).second)
    problems.push_back({severity, source_node, std::move(message), {}});
}

bool Model::has_errors() const { return std::ranges::contains(problems, Severity::Error, &Problem::severity); }

Counts operator_counts(Model& model) {
  Counts counts;
  for (Graph* graph : model.live_graphs()) {
    for (const Node& node : graph->all_nodes()) {
      if (!node.is_erased()) ++counts[node.name()];
    }
  }
  return counts;
}

Counts source_operator_counts(const Model& model) {
  Counts counts;
  for (const SourceNode& node : model.source_nodes) {
    if (node.in_main_graph) ++counts[node.op];
  }
  return counts;
}

std::vector<Output> ports_of(const Model& model, Side side) {
  if (side == Side::Output) return model.main().outputs();
  std::vector<Output> ports;
  for (const Value input : model.main().inputs()) ports.push_back({input.name(), input});
  return ports;
}

std::vector<std::string> port_names(const Model& model, Side side) {
  std::vector<std::string> names;
  for (Output& port : ports_of(model, side)) names.push_back(std::move(port.name));
  return names;
}

const SourceNode* main_source(const Node& node) {
  return node.origin.main ? &node.graph().model().source_nodes.at(*node.origin.main) : nullptr;
}

std::string display_name(Value value) {
  const Node* node = value.producer();
  // An input keeps its name in any layout.
  if (value.origin()) return node || value.tensor().data ? to_stored_name(value.origin()) : value.name();
  if (!node) return "constant";
  const SourceNode* source = main_source(*node);
  return source ? cat(source->name, "/", node->name()) : node->name();
}

}  // namespace circlet
