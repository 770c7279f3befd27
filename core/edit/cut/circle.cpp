// Carrying a cut out on a Circle or TFLite file. A TensorId is the tensor's index in the main subgraph.
#include <algorithm>

#include "edit/cut/outline.h"
#include "formats/circle/file.h"
#include "formats/write_plan.h"

namespace circlet::edits {
namespace {

using namespace circle;
using SignaturePorts = std::vector<std::pair<std::string, size_t>>;

// No tensor joins the operator that assigns a variable to the one that reads it; they only open the same handle.
void add_companions(const File& file, Outline& outline) {
  const FileGraph& graph = file.graphs[0];
  const auto is_resource = [](const FileTensor& tensor) { return tensor.declared.dtype == DType::RESOURCE; };
  const auto has_resources = [&](const FileGraph& each) { return std::ranges::any_of(each.tensors, is_resource); };
  if (std::ranges::none_of(file.graphs, has_resources)) return;
  // One that calls further subgraphs is not looked into.
  const auto may_touch_variables = [&](int64_t index) {
    const auto calls = [](const FileOperator& entry) { return !entry.subgraphs.empty(); };
    return has_resources(file.graphs[index]) || std::ranges::any_of(file.graphs[index].operators, calls);
  };

  std::map<int32_t, size_t> openers;  // By handle.
  std::vector<size_t> callers;        // Their subgraphs may touch any variable.
  std::vector<size_t> writers;
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    const FileOperator& entry = graph.operators[i];
    if (!entry.outputs.empty() && is_resource(graph.tensors[entry.outputs[0]])) openers[entry.outputs[0]] = i;
    if (std::ranges::any_of(entry.subgraphs, may_touch_variables))
      callers.push_back(i);
    else if (entry.outputs.empty() && !entry.inputs.empty())
      writers.push_back(i);
  }
  for (const auto& [handle, opener] : openers) {
    std::vector<size_t>& companions = outline.nodes[opener].companions;
    companions = callers;
    for (const size_t writer : writers) {
      const auto other = openers.find(graph.operators[writer].inputs[0]);
      if (other == openers.end() || graph.operators[other->second].operation == graph.operators[opener].operation)
        companions.push_back(writer);
    }
  }
  for (const size_t caller : callers) {
    if (graph.operators[caller].operation.op == Op::CALL_ONCE) continue;
    outline.nodes[caller].companions = callers;
    outline.nodes[caller].companions.append_range(writers);
  }
}

void redeclare(FileTensor& tensor, const DeclaredTensor& declared) {
  tensor.declared.shape = declared.shape;
  tensor.has_rank = declared.shape.has_value();
  tensor.data = {};
  tensor.sparsity = nullptr;
  tensor.stored_shape.resize(declared.shape ? declared.shape->size() : 0, 1);
  for (size_t axis = 0; axis < tensor.stored_shape.size(); ++axis) {
    if (const int64_t size = (*declared.shape)[axis].size; size >= 0)
      tensor.stored_shape[axis] = static_cast<int32_t>(size);
  }
}

void fill(FileTensor& tensor, const Constant& data) {
  DeclaredTensor declared{.shape = std::vector<DeclaredSize>()};
  for (const int64_t size : data.dims()) declared.shape->push_back({.size = size});
  redeclare(tensor, declared);
  WritePlan plan;
  plan.append(data);
  tensor.data = {planned_source(tensor.declared.name, std::move(plan)), 0, data.byte_size()};
}

void mark_cut_off(File& file, const FileOperator& caller) {
  for (const int64_t index : caller.subgraphs) {
    if (std::exchange(file.graphs[index].is_cut_off, true)) continue;
    for (const FileOperator& entry : file.graphs[index].operators) mark_cut_off(file, entry);
  }
}

// A tensor that stays keeps its key, and a new one goes by its own name.
SignaturePorts with_new_ports(const SignaturePorts& old_ports, std::span<const TensorId> before,
                              std::span<const TensorId> after, const Outline& outline, bool inherits_keys) {
  SignaturePorts ports;
  for (const auto& [key, position] : old_ports) {
    const size_t found = std::ranges::find(after, before[position]) - after.begin();
    const bool is_replaced = position < after.size() && !std::ranges::contains(before, after[position]);
    if (found < after.size())
      ports.emplace_back(key, found);
    else if (inherits_keys && is_replaced)
      ports.emplace_back(key, position);
  }
  for (size_t position = 0; position < after.size(); ++position) {
    const bool has_key = std::ranges::contains(ports, position, &SignaturePorts::value_type::second);
    if (has_key || std::ranges::contains(before, after[position])) continue;
    std::string key = outline.names[after[position]];
    while (std::ranges::contains(ports, key, &SignaturePorts::value_type::first)) key += "_";
    ports.emplace_back(key, position);
  }
  std::ranges::stable_sort(ports, {}, &SignaturePorts::value_type::second);
  return ports;
}

}  // namespace

Outline outline_of(const File& file) {
  const FileGraph& graph = file.graphs[0];
  Outline outline{.inputs = {graph.inputs.begin(), graph.inputs.end()},
                  .outputs = {graph.outputs.begin(), graph.outputs.end()}};
  for (const FileTensor& tensor : graph.tensors) outline.names.push_back(tensor.declared.name);
  for (const FileOperator& entry : graph.operators) {
    Outline::Node& node = outline.nodes.emplace_back(entry.operation.name());
    if (!entry.outputs.empty()) node.title += cat(" '", outline.names[entry.outputs[0]], "'");
    std::ranges::copy_if(entry.inputs, std::back_inserter(node.reads), [](int32_t index) { return index >= 0; });
    node.writes.assign(entry.outputs.begin(), entry.outputs.end());
  }
  add_companions(file, outline);
  return outline;
}

File with_cut(const File& file, const Outline& outline, const Cut& cut) {
  File result = file;
  FileGraph& graph = result.graphs[0];
  graph.inputs.assign(cut.inputs.begin(), cut.inputs.end());
  graph.outputs.assign(cut.outputs.begin(), cut.outputs.end());
  graph.operators.clear();
  for (size_t i = 0; i < cut.keeps_node.size(); ++i) {
    const FileOperator& entry = file.graphs[0].operators[i];
    if (!cut.keeps_node[i]) {
      mark_cut_off(result, entry);
      continue;
    }
    for (int32_t& output : graph.operators.emplace_back(entry).outputs) {
      if (!cut.inner_inputs.contains(output) && !cut.constants.contains(output)) continue;
      // The operator stays for another of its results.
      graph.tensors.push_back(file.graphs[0].tensors[output]);
      graph.tensors.back().declared.name += "/unused";
      output = static_cast<int32_t>(graph.tensors.size() - 1);
    }
  }
  for (const auto& [id, declared] : cut.inner_inputs) redeclare(graph.tensors[id], declared);
  for (const auto& [id, data] : cut.constants) fill(graph.tensors[id], data);
  for (FileSignature& signature : result.signatures) {
    if (signature.graph != 0) continue;
    signature.inputs = with_new_ports(signature.inputs, outline.inputs, cut.inputs, outline, false);
    signature.outputs = with_new_ports(signature.outputs, outline.outputs, cut.outputs, outline, cut.inherits_keys);
  }
  return result;
}

}  // namespace circlet::edits
