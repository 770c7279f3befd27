// Making inner tensors the outputs.
#include <algorithm>
#include <ranges>

#include "edit/steps.h"

namespace circlet::edits {
namespace {

Value tensor_named(Model& model, std::string_view name) {
  for (const SourceTensor& tensor : model.source_tensors) {
    if (tensor.name == name && tensor.value) return tensor.value;
  }
  for (Tensor& tensor : model.main().all_tensors()) {
    if (!name.empty() && tensor.origin.name == name) return Value(&tensor);
  }
  fail("--change_outputs names '", name, "', but the model has no such tensor");
}

// The nodes of the source's main graph that no output depends on.
std::set<uint32_t> unneeded_source_nodes(const Model& model) {
  // The graph's origins cover what subgraphs read. The source's own names cover the nodes that were folded away.
  std::set<uint32_t> computed;
  for (const Node* node : model.main().schedule()) computed.insert_range(node->origin.all);
  std::set<std::string_view> needed_tensors;
  for (const Output& output : model.main().outputs()) needed_tensors.insert(output.name);
  const auto is_needed = [&](const std::string& name) { return !name.empty() && needed_tensors.contains(name); };

  std::set<uint32_t> unneeded;
  for (const uint32_t index : std::views::reverse(std::views::iota(size_t{0}, model.source_nodes.size()))) {
    const SourceNode& node = model.source_nodes[index];
    if (!node.in_main_graph) continue;
    if (computed.contains(index) || std::ranges::any_of(node.outputs, is_needed))
      needed_tensors.insert(node.inputs.begin(), node.inputs.end());
    else
      unneeded.insert(index);
  }
  return unneeded;
}

}  // namespace

void change_outputs(Model& model, const std::vector<std::string>& names) {
  Graph& graph = model.main();
  if (names.size() != graph.outputs().size())
    fail("--change_outputs names ", names.size(), " tensors, but the model has ", graph.outputs().size(), " outputs");
  for (size_t i = 0; i < names.size(); ++i) {
    const Value value = tensor_named(model, names[i]);
    if (value.producer() && value.producer()->is_erased())
      fail("--change_outputs names '", names[i], "', which no output needs");
    graph.set_output(i, {names[i], value});
    model.interface_changes.push_back({Side::Output, i, InterfaceChange::Moved{names[i]}});
  }
  graph.erase_dead_nodes();
  graph.conditions.forget(unneeded_source_nodes(model));
}

}  // namespace circlet::edits
