// Carrying a cut out on an ONNX model.
#include <algorithm>

#include "edit/cut/plan.h"
#include "formats/onnx/proto.h"

namespace circlet::edits {
namespace {

using namespace onnx;
using Names = std::unordered_set<std::string_view>;

// The part of each data file that the weights which are left lie in.
std::vector<DataFile> data_files_in_use(const ModelProto& model) {
  std::map<std::string, uint64_t> needed;
  const auto add = [&](const TensorProto& tensor) {
    if (const std::optional<DataFile>& file = tensor.data_file)
      needed[file->name] = std::max(needed[file->name], file->needed);
  };
  const auto add_graph = [&](const GraphProto& graph) {
    std::ranges::for_each(graph.initializers, add);
    for (const NodeProto& node : graph.nodes) {
      for (const AttributeProto& attribute : node.attributes) {
        if (attribute.tensor) add(*attribute.tensor);
      }
    }
  };
  for_each_graph(model.graph, add_graph);
  for (const auto& [name, function] : model.functions) for_each_graph(function.body, add_graph);
  std::vector<DataFile> files;
  for (const DataFile& file : model.data_files) {
    if (needed.contains(file.name)) files.push_back({file.name, needed.at(file.name), file.size, file.fault});
  }
  return files;
}

ValueInfoProto declaration_in(const GraphProto& graph, const std::string& name) {
  if (const auto input = std::ranges::find(graph.inputs, name, &ValueInfoProto::name); input != graph.inputs.end())
    return *input;
  return graph.value_info.contains(name) ? graph.value_info.at(name) : ValueInfoProto{.name = name};
}

// How often each name is defined, in a graph and those within it.
std::unordered_map<std::string, int64_t> definitions_in(const GraphProto& outer) {
  std::unordered_map<std::string, int64_t> counts;
  for_each_graph(outer, [&](const GraphProto& graph) {
    for (const std::string_view name : defined_names(graph)) ++counts[std::string(name)];
  });
  return counts;
}

class BranchInliner {
 public:
  BranchInliner(GraphProto& main, const std::map<uint64_t, bool>& decided)
      : main_(main), decided_(decided), definitions_(definitions_in(main)) {}

  void add(const NodeProto& node) {
    const GraphProto* branch = branch_to_inline(node);
    if (!branch) {
      main_.nodes.push_back(node);
      return;
    }
    main_.initializers.append_range(branch->initializers);
    for (const NodeProto& inner : branch->nodes) add(inner);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty())
        main_.nodes.push_back(
            {.op_type = "Identity", .inputs = {branch->outputs[i].name}, .outputs = {node.outputs[i]}});
    }
  }

 private:
  // Null if the condition is not known, or if a name within the branch is in use outside the If too.
  const GraphProto* branch_to_inline(const NodeProto& node) {
    if (!node.stored || !decided_.contains(node.stored->begin)) return nullptr;
    const AttributeProto* taken = node.attribute(decided_.at(node.stored->begin) ? "then_branch" : "else_branch");
    if (!taken || !taken->graph || taken->graph->outputs.size() != node.outputs.size()) return nullptr;
    auto within = definitions_in({.nodes = {node}});
    for (const std::string& output : node.outputs) --within[output];
    for (const std::string_view name : defined_names(*taken->graph)) {
      if (within.at(std::string(name)) != definitions_.at(std::string(name))) return nullptr;
    }
    // The other branch goes, and its names are free for an If within this one.
    for (const auto& [name, count] : within) definitions_[name] -= count;
    for (const auto& [name, count] : definitions_in(*taken->graph)) definitions_[name] += count;
    return taken->graph.get();
  }

  GraphProto& main_;
  const std::map<uint64_t, bool>& decided_;
  std::unordered_map<std::string, int64_t> definitions_;
};

}  // namespace

Outline outline_of(const ModelProto& model) {
  Outline outline;
  std::unordered_map<std::string_view, TensorId> ids;
  for (const std::string_view name : defined_names(model.graph)) {
    if (ids.emplace(name, outline.names.size()).second) outline.names.emplace_back(name);
  }
  for (const ValueInfoProto& input : model.graph.inputs) outline.inputs.push_back(ids.at(input.name));
  for (const ValueInfoProto& output : model.graph.outputs) outline.outputs.push_back(ids.at(output.name));
  for (const NodeProto& node : model.graph.nodes) {
    Outline::Node& added = outline.nodes.emplace_back(cat(node.qualified_op(), " '", node.label(), "'"));
    for (const std::string_view name : node.reads()) added.reads.push_back(ids.at(name));
    for (const std::string& name : node.outputs) {
      if (!name.empty()) added.writes.push_back(ids.at(name));
    }
  }
  return outline;
}

ModelProto with_cut(const ModelProto& model, const Outline& outline, const Cut& cut) {
  const GraphProto& old = model.graph;
  ModelProto result{.graph = {.name = old.name},
                    .opsets = model.opsets,
                    .producer = model.producer,
                    .functions = model.functions,
                    .data_files = model.data_files,
                    .is_cut = true};
  GraphProto& graph = result.graph;

  Names given;
  for (const TensorId id : cut.inputs) {
    ValueInfoProto& input = graph.inputs.emplace_back(declaration_in(old, outline.names[id]));
    if (const auto inner = cut.inner_inputs.find(id); inner != cut.inner_inputs.end())
      input = {.name = input.name, .data_type = onnx_type_of(inner->second.dtype), .shape = inner->second.shape};
    given.insert(outline.names[id]);
  }
  for (const auto& [id, data] : cut.constants) {
    graph.initializers.push_back({outline.names[id], onnx_type_of(data.dtype()), data.dims(), data});
    given.insert(outline.names[id]);
  }

  Names read;
  for (const TensorId id : cut.outputs) {
    graph.outputs.push_back(declaration_in(old, outline.names[id]));
    read.insert(outline.names[id]);
  }
  FreshNames fresh(old);
  for (size_t i = 0; i < old.nodes.size(); ++i) {
    if (!cut.keeps_node[i]) continue;
    read.insert_range(old.nodes[i].reads());
    for (std::string& output : graph.nodes.emplace_back(old.nodes[i]).outputs) {
      // The node stays for another of its results.
      if (given.contains(output)) output = fresh.like(output + "/unused");
      if (const auto info = old.value_info.find(output); info != old.value_info.end()) graph.value_info.insert(*info);
    }
  }
  for (const TensorProto& initializer : old.initializers) {
    if (read.contains(initializer.name) && !given.contains(initializer.name)) graph.initializers.push_back(initializer);
  }
  std::erase_if(graph.initializers, [&](const TensorProto& tensor) { return !read.contains(tensor.name); });
  result.data_files = data_files_in_use(result);
  return result;
}

ModelProto with_branches_inlined(ModelProto model, const std::map<uint64_t, bool>& decided) {
  BranchInliner inliner(model.graph, decided);
  for (const NodeProto& node : std::exchange(model.graph.nodes, {})) inliner.add(node);
  const Outline outline = outline_of(model);
  const Needs needed = needs_of(outline, outline.outputs, TensorSet(outline.names.size()));
  return with_cut(model, outline, {.inputs = outline.inputs, .outputs = outline.outputs, .keeps_node = needed.nodes});
}

}  // namespace circlet::edits
