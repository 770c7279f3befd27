// A graph as the page draws it.
#include <unordered_map>

#include "api/describe.h"
#include "kernels/cast.h"
#include "ops/traits.h"

namespace circlet {
namespace {

constexpr int64_t kOmitted = -1;

// Only what lies in a file as it is, or is small: a preview must not evaluate a large recipe.
std::optional<std::vector<double>> preview_of(const Constant& data) {
  constexpr int64_t kShown = 8;
  constexpr uint64_t kCheapBytes = 4096;
  const bool is_cheap = data.range() || data.read_cost() <= kCheapBytes;
  if (!data.is_available() || !can_cast(data.dtype(), DType::FLOAT64) || !is_cheap) return std::nullopt;
  Array head(data.dtype(), {std::min(data.count(), kShown)});
  data.read(0, head.bytes());
  return head.to_vector<double>();
}

GraphTensor graph_tensor(const std::string& name, const std::string& dtype, Value value) {
  GraphTensor tensor{.info = describe_tensor(name, dtype, value)};
  if (!value) return tensor;
  if (value.tensor().data) tensor.bytes = value.tensor().data->byte_size();
  if (value.constant()) tensor.preview = preview_of(*value.constant());
  if (value.type().is_quantized()) {
    const Quantization& quantization = *value.type().quantization;
    tensor.quantization = {quantization.scales, quantization.zero_points, quantization.axis};
  }
  return tensor;
}

// For each source node, the most prominent kind of operator that computes a part of it.
std::vector<Prominence> highest_prominences(const Model& model, std::span<Node* const> nodes) {
  std::vector<Prominence> highest(model.source_nodes.size(), Prominence::Glue);
  for (const Node* node : nodes) {
    for (const uint32_t source : node->origin.all) highest[source] = std::max(highest[source], prominence(node->op));
  }
  return highest;
}

// A Conv's CONV_2D bears its name. The PAD and the transposes around that are auxiliary.
void name_after_source(GraphNode& drawn, const Node& node, std::span<const Prominence> highest) {
  const std::vector<SourceNode>& sources = node.graph().model().source_nodes;
  drawn.name = node.name();
  if (!node.origin.main) return;
  const SourceNode& main = sources[*node.origin.main];
  const bool is_auxiliary = prominence(node.op) < highest[*node.origin.main];
  drawn.name = is_auxiliary ? cat(main.name, "/", node.name()) : main.name;
  if (is_auxiliary) drawn.auxiliary = true;
  if (main.in_main_graph) drawn.source = main.name;
  for (const uint32_t index : node.origin.all) {
    drawn.sources.push_back(sources[index].name);
    // The source's graph shows a function's call, and not the nodes in it.
    if (!drawn.source && sources[index].in_main_graph) drawn.source = sources[index].name;
  }
}

}  // namespace

GraphView source_graph(const Model& model) {
  GraphView view;
  std::unordered_map<std::string_view, int64_t> indices;
  for (const SourceTensor& tensor : model.source_tensors) {
    indices.emplace(tensor.name, view.tensors.size());
    view.tensors.push_back(graph_tensor(tensor.name, tensor.dtype, tensor.value));
  }
  const auto index_of = [&](const std::string& name) {
    return !name.empty() && indices.contains(name) ? indices.at(name) : kOmitted;
  };
  for (const SourceNode& node : model.source_nodes) {
    if (!node.in_main_graph) continue;
    GraphNode drawn{.name = node.name, .operator_ = node.op, .attributes = node.attributes, .sources = {node.name}};
    std::ranges::transform(node.inputs, std::back_inserter(drawn.inputs), index_of);
    std::ranges::transform(node.outputs, std::back_inserter(drawn.outputs), index_of);
    view.nodes.push_back(std::move(drawn));
  }
  for (const Value input : model.main().inputs()) view.inputs.push_back(index_of(input.name()));
  for (const Output& output : model.main().outputs()) view.outputs.push_back(index_of(output.name));
  return view;
}

GraphView converted_graph(const Model& model) {
  const Graph& graph = model.main();
  GraphView view;
  std::map<Value, int64_t> indices;
  const auto add_tensor = [&](Value value, const std::string& name) {
    const auto [entry, is_new] = indices.try_emplace(value, view.tensors.size());
    if (is_new) view.tensors.push_back(graph_tensor(name, to_text(value.dtype()), value));
    return entry->second;
  };
  const auto index_of = [&](Value value) { return value ? add_tensor(value, display_name(value)) : kOmitted; };
  std::ranges::transform(graph.inputs(), std::back_inserter(view.inputs), index_of);
  for (const Output& output : graph.outputs()) view.outputs.push_back(add_tensor(output.value, output.name));

  const std::vector<Node*> nodes = graph.schedule();
  const std::vector<Prominence> highest = highest_prominences(model, nodes);
  for (const Node* node : nodes) {
    GraphNode drawn{.operator_ = node->name(), .attributes = node->options.described()};
    name_after_source(drawn, *node, highest);
    std::ranges::transform(node->inputs(), std::back_inserter(drawn.inputs), index_of);
    std::ranges::transform(node->outputs(), std::back_inserter(drawn.outputs), index_of);
    view.nodes.push_back(std::move(drawn));
  }
  return view;
}

}  // namespace circlet
