#include "formats/onnx/proto.h"

#include <algorithm>

namespace circlet::onnx {
namespace {

// Stands in for the producer of an input or an initializer.
constexpr size_t kGiven = SIZE_MAX;
using Producers = std::unordered_map<std::string_view, size_t>;

Producers find_producers(const GraphProto& graph) {
  Producers producers;
  producers.reserve(graph.nodes.size() + graph.initializers.size());
  for (const TensorProto& initializer : graph.initializers) producers.emplace(initializer.name, kGiven);
  for (const ValueInfoProto& input : graph.inputs) {
    if (!producers.emplace(input.name, kGiven).second) fail("two inputs are called '", input.name, "'");
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      if (!name.empty() && !producers.emplace(name, i).second) {
        fail("node '", graph.nodes[i].label(), "' writes '", name, "', which the graph defines already");
      }
    }
  }
  return producers;
}

// `awaited` has the producers of each node's inputs. Depth first, so that nodes in a valid order keep it.
void sort_nodes(std::vector<NodeProto>& nodes, std::vector<std::vector<size_t>> awaited) {
  enum class Mark : uint8_t { New, Open, Done };
  std::vector<Mark> marks(nodes.size(), Mark::New);
  std::vector<NodeProto> sorted;
  sorted.reserve(nodes.size());
  std::vector<size_t> stack;
  const auto visit = [&](size_t node) {
    if (marks[node] == Mark::Open) fail("the graph has a cycle through node '", nodes[node].label(), "'");
    if (marks[node] == Mark::Done) return;
    marks[node] = Mark::Open;
    stack.push_back(node);
  };
  for (size_t root = 0; root < nodes.size(); ++root) {
    visit(root);
    while (!stack.empty()) {
      const size_t node = stack.back();
      if (awaited[node].empty()) {
        marks[node] = Mark::Done;
        sorted.push_back(std::move(nodes[node]));
        stack.pop_back();
      } else {
        visit(awaited[node].back());
        awaited[node].pop_back();
      }
    }
  }
  nodes = std::move(sorted);
}

template <class T>
std::string abridged(const std::vector<T>& items, bool is_list) {
  constexpr size_t kShown = 16;
  const std::string shown = join(std::span(items).first(std::min(items.size(), kShown)));
  return is_list ? cat("[", shown, items.size() > kShown ? ", ...]" : "]") : shown;
}

}  // namespace

const AttributeProto* NodeProto::attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes, attribute_name, &AttributeProto::name);
  return found == attributes.end() ? nullptr : &*found;
}

const std::string& NodeProto::label() const {
  if (!name.empty()) return name;
  const auto named = std::ranges::find_if_not(outputs, &std::string::empty);
  return named == outputs.end() ? op_type : *named;
}

std::vector<std::string_view> NodeProto::reads() const {
  std::vector<std::string_view> names(inputs.begin(), inputs.end());
  for (const AttributeProto& each : attributes) {
    if (each.graph) names.append_range(each.graph->captures);
  }
  std::erase(names, "");
  return names;
}

void for_each_graph(const GraphProto& graph, const std::function<void(const GraphProto&)>& visit) {
  visit(graph);
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) for_each_graph(*attribute.graph, visit);
    }
  }
}

std::vector<std::string_view> defined_names(const GraphProto& graph) {
  std::vector<std::string_view> names;
  for (const ValueInfoProto& input : graph.inputs) names.push_back(input.name);
  for (const TensorProto& initializer : graph.initializers) names.push_back(initializer.name);
  for (const NodeProto& node : graph.nodes) names.append_range(node.outputs);
  std::erase(names, "");
  return names;
}

FreshNames::FreshNames(const GraphProto& main) {
  for_each_graph(main, [&](const GraphProto& graph) {
    for (const std::string_view name : defined_names(graph)) taken_.emplace(name);
  });
}

std::string FreshNames::like(std::string name) {
  while (!taken_.insert(name).second) name += "_";
  return name;
}

void link(GraphProto& graph, bool is_nested) {
  const Producers producers = find_producers(graph);
  std::unordered_set<std::string_view> captured;
  const auto producer_of = [&](const std::string& name, const NodeProto* reader) {
    if (const auto found = producers.find(name); found != producers.end()) return found->second;
    if (!is_nested && reader) fail("node '", reader->label(), "' reads '", name, "', which nothing defines");
    if (!is_nested) fail("nothing defines the output '", name, "'");
    const bool is_new = captured.insert(name).second;
    if (is_new) graph.captures.push_back(name);
    return kGiven;
  };

  std::vector<std::vector<size_t>> awaited(graph.nodes.size());
  bool is_in_order = true;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const NodeProto& node = graph.nodes[i];
    const auto await = [&](const std::string& name) {
      const size_t producer = name.empty() ? kGiven : producer_of(name, &node);
      if (producer == kGiven) return;
      awaited[i].push_back(producer);
      is_in_order = is_in_order && producer < i;
    };
    std::ranges::for_each(node.inputs, await);
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) std::ranges::for_each(attribute.graph->captures, await);
    }
  }
  for (const ValueInfoProto& output : graph.outputs) producer_of(output.name, nullptr);
  if (!is_in_order) sort_nodes(graph.nodes, std::move(awaited));
}

std::string attribute_text(const AttributeProto& attribute) {
  constexpr size_t kLongestText = 200;
  if (attribute.graph) return cat("a graph of ", attribute.graph->nodes.size(), " nodes");
  if (attribute.tensor) return cat(type_name(attribute.tensor->data_type), attribute.tensor->dims);
  if (!attribute.strings.empty()) return abridged(attribute.strings, attribute.is_list).substr(0, kLongestText);
  if (!attribute.floats.empty()) return abridged(attribute.floats, attribute.is_list);
  return abridged(attribute.ints, attribute.is_list);
}

}  // namespace circlet::onnx
