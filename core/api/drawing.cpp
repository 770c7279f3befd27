#include "api/drawing.h"

#include <cmath>
#include <unordered_map>

#include "api/describe.h"
#include "api/input_roles.h"
#include "kernels/cast.h"
#include "ops/traits.h"

namespace circlet {
namespace {

constexpr int64_t kOmitted = -1;

ElementInfo describe_element(double number) {
  if (std::isfinite(number)) return number;
  if (std::isnan(number)) return "NaN";
  return number > 0 ? "Infinity" : "-Infinity";
}

// Only what lies in a file as it is, or is small: a preview must not evaluate a large recipe.
std::optional<std::vector<ElementInfo>> preview_of(const Constant& data) {
  constexpr int64_t kShown = 8;
  constexpr uint64_t kCheapBytes = 4096;
  const bool is_cheap = data.range() || data.read_cost() <= kCheapBytes;
  if (!data.is_available() || !can_cast(data.dtype(), DType::FLOAT64) || !is_cheap) return std::nullopt;
  Array head(data.dtype(), {std::min(data.count(), kShown)});
  data.read(0, head.bytes());
  std::vector<ElementInfo> elements;
  for (const double number : head.to_vector<double>()) elements.push_back(describe_element(number));
  return elements;
}

void name_inputs(GraphNode& drawn, bool is_onnx) {
  if (auto roles = input_roles(drawn.operator_, drawn.inputs.size(), is_onnx); !roles.empty())
    drawn.input_roles = std::move(roles);
}

// The names of the options that hold its subgraphs, without their endings: "then", "cond", "body".
std::vector<std::string> subgraph_roles(const Node& node) {
  std::vector<std::string> roles;
  for (const OptionField& field : node.options.table()->fields) {
    if (field.names_subgraph) roles.emplace_back(field.name.substr(0, field.name.find("_subgraph")));
  }
  if (!roles.empty()) roles.resize(node.subgraphs.size(), roles.back());
  return roles;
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

class Drawer {
 public:
  Drawing source(Model& model) && {
    Names names;
    for (const SourceTensor& tensor : model.source_tensors)
      names.indices.emplace(tensor.name, add_tensor(tensor.name, tensor.dtype, tensor.value));
    // A Circle or TFLite file's subgraphs are as they were read.
    std::map<uint32_t, const Node*> callers;
    for (const Node& node : model.main().all_nodes()) {
      if (model.format != Format::Onnx && !node.subgraphs.empty()) callers[node.origin.main.value()] = &node;
    }
    std::vector<GraphNode> nodes;
    for (uint32_t index = 0; index < model.source_nodes.size(); ++index) {
      if (!model.source_nodes[index].in_main_graph) continue;
      nodes.push_back(source_node(model.source_nodes[index], names, model.format == Format::Onnx));
      if (callers.contains(index)) add_subgraphs(nodes.back(), *callers[index]);
    }
    add_bodies(nodes, model.source_bodies, names);
    GraphView& view = drawing_.view;
    view.nodes = std::move(nodes);
    view.inputs = names.of(port_names(model, Side::Input));
    view.outputs = names.of(port_names(model, Side::Output));
    return std::move(drawing_);
  }

  Drawing converted(const Model& model) && {
    GraphBody main = body_of(model.main());
    drawing_.view.nodes = std::move(main.nodes);
    drawing_.view.inputs = std::move(main.inputs);
    drawing_.view.outputs = std::move(main.outputs);
    return std::move(drawing_);
  }

 private:
  // The tensors of one graph of the source, and of those around it.
  struct Names {
    Dims of(const std::vector<std::string>& names) const {
      Dims found;
      for (const std::string& name : names) {
        const Names* scope = name.empty() ? nullptr : this;
        while (scope && !scope->indices.contains(name)) scope = scope->outer;
        found.push_back(scope ? scope->indices.at(name) : kOmitted);
      }
      return found;
    }

    const Names* outer = nullptr;
    std::unordered_map<std::string_view, int64_t> indices;
  };

  int64_t add_tensor(TensorInfo info, const Type& type, const std::optional<Constant>& data, bool is_dense) {
    const size_t index = drawing_.view.tensors.size();
    GraphTensor& tensor = drawing_.view.tensors.emplace_back(std::move(info));
    if (data) {
      tensor.info.constant = true;
      tensor.bytes = data->byte_size();
    }
    if (data && is_dense) {
      tensor.preview = preview_of(*data);
      drawing_.constants.emplace(index, *data);
    }
    if (type.is_quantized())
      tensor.quantization = {type.quantization->scales, type.quantization->zero_points, type.quantization->axis};
    return static_cast<int64_t>(index);
  }

  int64_t add_tensor(const std::string& name, const std::string& dtype, Value value) {
    TensorInfo info = describe_tensor(name, dtype, value);
    if (!value) return add_tensor(std::move(info), {}, {}, /*is_dense=*/false);
    return add_tensor(std::move(info), value.type(), value.tensor().data, value.constant() != nullptr);
  }

  void attach(GraphNode& holder, GraphBody body) {
    if (!holder.bodies) holder.bodies.emplace();
    holder.bodies->push_back(std::ssize(drawing_.view.bodies));
    drawing_.view.bodies.push_back(std::move(body));
  }

  static GraphNode source_node(const SourceNode& node, const Names& names, bool is_onnx) {
    GraphNode drawn{.name = node.name,
                    .operator_ = node.op,
                    .inputs = names.of(node.inputs),
                    .outputs = names.of(node.outputs),
                    .attributes = node.attributes,
                    .sources = {node.name}};
    name_inputs(drawn, is_onnx);
    return drawn;
  }

  void add_bodies(std::vector<GraphNode>& holders, std::span<const SourceBody> bodies, const Names& outer) {
    for (const SourceBody& body : bodies) {
      Names names{.outer = &outer};
      for (const auto& [name, dtype, type, data] : body.tensors) {
        const TensorInfo info{.name = name, .dtype = dtype, .shape = describe_shape(type)};
        names.indices.emplace(name, add_tensor(info, type, data, /*is_dense=*/true));
      }
      GraphBody drawn{.role = body.role, .inputs = names.of(body.inputs), .outputs = names.of(body.outputs)};
      for (const SourceNode& node : body.nodes) drawn.nodes.push_back(source_node(node, names, /*is_onnx=*/true));
      add_bodies(drawn.nodes, body.bodies, names);
      attach(holders.at(body.holder), std::move(drawn));
    }
  }

  // A subgraph that several nodes call is drawn at the first, or nested calls would multiply.
  void add_subgraphs(GraphNode& holder, const Node& node) {
    const std::vector<std::string> roles = subgraph_roles(node);
    for (size_t i = 0; i < roles.size(); ++i) {
      if (!drawn_graphs_.insert(node.subgraphs[i]).second) continue;
      GraphBody body = body_of(*node.subgraphs[i]);
      body.role = roles[i];
      attach(holder, std::move(body));
    }
  }

  GraphBody body_of(const Graph& graph) {
    GraphBody body;
    std::map<Value, int64_t> indices;
    const auto named = [&](Value value, const std::string& name) {
      if (!indices.contains(value)) indices[value] = add_tensor(name, to_text(value.dtype()), value);
      return indices[value];
    };
    const auto index_of = [&](Value value) { return value ? named(value, display_name(value)) : kOmitted; };
    std::ranges::transform(graph.inputs(), std::back_inserter(body.inputs), index_of);
    for (const Output& output : graph.outputs())
      body.outputs.push_back(named(output.value, output.name.empty() ? display_name(output.value) : output.name));

    const std::vector<Node*> nodes = graph.schedule();
    const std::vector<Prominence> highest = highest_prominences(graph.model(), nodes);
    for (const Node* node : nodes) {
      GraphNode drawn{.operator_ = node->name(), .attributes = node->options.described()};
      name_after_source(drawn, *node, highest);
      std::ranges::transform(node->inputs(), std::back_inserter(drawn.inputs), index_of);
      std::ranges::transform(node->outputs(), std::back_inserter(drawn.outputs), index_of);
      name_inputs(drawn, /*is_onnx=*/false);
      if (!node->subgraphs.empty()) add_subgraphs(drawn, *node);
      body.nodes.push_back(std::move(drawn));
    }
    return body;
  }

  Drawing drawing_;
  std::set<const Graph*> drawn_graphs_;
};

}  // namespace

NamedArray Drawing::load(size_t tensor) const {
  constexpr uint64_t kMostBytes = 1'000'000'000;
  if (tensor >= view.tensors.size()) misuse("the graph has no tensor ", tensor);
  const TensorInfo& info = view.tensors[tensor].info;
  if (!constants.contains(tensor)) fail("'", info.name, "' is no dense constant");
  const Constant& data = constants.at(tensor);
  if (!can_cast(data.dtype(), DType::FLOAT64)) unsupported("'", info.name, "' holds ", info.dtype, ", and no numbers");
  if (!data.is_available()) fail("'", info.name, "' lies in a data file that is missing");
  // Circlet computes some of ONNX's types in wider ones.
  DType dtype = dtype_named(info.dtype).value_or(data.dtype());
  if (dtype == DType::BFLOAT16) dtype = DType::FLOAT32;
  if (bit_width(dtype) < 8) dtype = DType::INT8;
  const Constant values = data.cast(dtype);
  if (values.byte_size() > kMostBytes) {
    unsupported("'", info.name, "' has ", byte_count_text(values.byte_size()), "; the limit for one weight is ",
                byte_count_text(kMostBytes));
  }
  return {info.name, values.load()};
}

Drawing draw_source(Model& model) { return Drawer().source(model); }

Drawing draw_converted(const Model& model) { return Drawer().converted(model); }

}  // namespace circlet
