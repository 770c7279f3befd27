// A graph as the page draws it.
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "api/report.h"
#include "kernels/cast.h"

namespace circlet {
namespace {

// Only what lies in a file as it is, or is small: a preview must not evaluate a large recipe.
Json preview_json(const Constant& data) {
  constexpr int64_t kShown = 8;
  constexpr uint64_t kCheapBytes = 4096;
  if (!data.is_available() || !can_cast(data.dtype(), DType::FLOAT64) ||
      (!data.range() && data.read_cost() > kCheapBytes))
    return {};
  Array head(data.dtype(), {std::min(data.count(), kShown)});
  data.read(0, head.bytes());
  return head.to_vector<double>();
}

Json described_tensor(const std::string& name, const std::string& dtype, Value value) {
  Json entry = tensor_json(name, dtype, value);
  if (!value) return entry;
  if (value.tensor().data) entry["bytes"] = value.tensor().data->byte_size();
  if (Json preview = value.constant() ? preview_json(*value.constant()) : Json(); !preview.is_null())
    entry["preview"] = std::move(preview);
  if (value.type().is_quantized()) {
    const Quantization& quantization = *value.type().quantization;
    entry["quantization"] = {
        {"scales", quantization.scales}, {"zeroPoints", quantization.zero_points}, {"axis", quantization.axis}};
  }
  return entry;
}

Json node_json(const std::string& name, const std::string& op, const Dims& inputs, const Dims& outputs,
               const std::vector<std::pair<std::string, std::string>>& attributes,
               const std::vector<std::string>& sources) {
  Json described = Json::object();
  for (const auto& [field, text] : attributes) described[field] = text;
  return {{"name", name},
          {"operator", op},
          {"inputs", inputs},
          {"outputs", outputs},
          {"attributes", std::move(described)},
          {"sources", sources}};
}

Json view_json(Json nodes, Json tensors, const Dims& inputs, const Dims& outputs) {
  Json view{{"nodes", nullptr}, {"tensors", nullptr}, {"inputs", inputs}, {"outputs", outputs}};
  view["nodes"] = std::move(nodes);
  view["tensors"] = std::move(tensors);
  return view;
}

}  // namespace

Json source_graph_json(const Model& model) {
  Json tensors = Json::array();
  std::unordered_map<std::string_view, int64_t> indices;
  for (const SourceTensor& tensor : model.source_tensors) {
    indices.emplace(tensor.name, tensors.size());
    tensors.push_back(described_tensor(tensor.name, tensor.dtype, tensor.value));
  }
  const auto index = [&](const std::string& name) {
    return !name.empty() && indices.contains(name) ? indices.at(name) : -1;
  };
  const auto all = [&](const std::vector<std::string>& names) {
    Dims result;
    for (const std::string& name : names) result.push_back(index(name));
    return result;
  };
  Json nodes = Json::array();
  for (const SourceNode& node : model.source_nodes) {
    if (node.in_main_graph)
      nodes.push_back(node_json(node.name, node.op, all(node.inputs), all(node.outputs), node.attributes, {node.name}));
  }
  Dims inputs;
  Dims outputs;
  for (const Value input : model.main().inputs()) inputs.push_back(index(input.name()));
  for (const Output& output : model.main().outputs()) outputs.push_back(index(output.name));
  return view_json(std::move(nodes), std::move(tensors), inputs, outputs);
}

Json converted_graph_json(const Model& model) {
  const Graph& graph = model.main();
  Json tensors = Json::array();
  std::map<Value, int64_t> indices{{Value(), -1}};
  const auto index = [&](Value value, const std::string& name) {
    const auto [entry, is_new] = indices.try_emplace(value, tensors.size());
    if (is_new) tensors.push_back(described_tensor(name, to_text(value.dtype()), value));
    return entry->second;
  };
  const auto all = [&](const std::vector<Value>& values) {
    Dims result;
    for (const Value value : values) result.push_back(value ? index(value, display_name(value)) : -1);
    return result;
  };
  const Dims inputs = all(graph.inputs());
  Dims outputs;
  for (const Output& output : graph.outputs()) outputs.push_back(index(output.value, output.name));
  Json nodes = Json::array();
  for (const Node* node : graph.schedule()) {
    std::vector<std::string> sources;
    for (const uint32_t origin : node->origins) sources.push_back(model.source_nodes[origin].name);
    const Dims node_inputs = all(node->inputs());
    nodes.push_back(node_json(sources.empty() ? node->name() : sources.back(), node->name(), node_inputs,
                              all(node->outputs()), node->options.described(), sources));
  }
  return view_json(std::move(nodes), std::move(tensors), inputs, outputs);
}

}  // namespace circlet
