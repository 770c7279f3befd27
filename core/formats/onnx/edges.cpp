#include "formats/onnx/edges.h"

#include <algorithm>
#include <ranges>

namespace circlet::onnx {
namespace {

// Nodes one after another, each reading the last one's result.
class EdgeChain {
 public:
  EdgeChain(std::string start, int64_t data_type, FreshNames& fresh, int64_t opset)
      : stem_(start), end_(std::move(start)), data_type_(data_type), fresh_(fresh), opset_(opset) {}

  // `forward` follows the change as it was made, from the source's tensor to the port.
  void add(const InterfaceChange& change, bool forward) {
    if (const auto* transposed = std::get_if<InterfaceChange::Transposed>(&change.what)) {
      const Permutation order = forward ? transposed->order : inverse(transposed->order);
      add_node("Transpose", {}, {{.name = "perm", .ints = order, .is_list = true}});
    } else if (const auto* retyped = std::get_if<InterfaceChange::Retyped>(&change.what)) {
      cast(forward ? retyped->to : retyped->from);
    } else if (const auto* reencoded = std::get_if<InterfaceChange::Reencoded>(&change.what)) {
      reencode(forward ? reencoded->from : reencoded->to, forward ? reencoded->to : reencoded->from);
    } else if (const auto* normalized = std::get_if<InterfaceChange::Normalized>(&change.what)) {
      const DType dtype = stored_dtype(data_type_).value();
      add_node("Sub", {Array::of(normalized->mean, normalized->dims()).cast(dtype)});
      add_node("Div", {Array::of(normalized->deviation, normalized->dims()).cast(dtype)});
    }
  }

  void end_at(const std::string& name) {
    if (nodes.empty()) add_node("Identity", {});
    nodes.back().outputs = {name};
  }

  int64_t data_type() const { return data_type_; }

  std::vector<NodeProto> nodes;
  std::vector<TensorProto> constants;

 private:
  void add_node(std::string op, const std::vector<Array>& operands, std::vector<AttributeProto> attributes = {}) {
    NodeProto node{.op_type = std::move(op), .inputs = {end_}, .attributes = std::move(attributes)};
    end_ = fresh_.like(cat(stem_, "/", node.op_type));
    for (const Array& operand : operands) {
      node.inputs.push_back(fresh_.like(cat(end_, "/operand", node.inputs.size())));
      constants.push_back({node.inputs.back(), onnx_type_of(operand.dtype()), operand.dims(), operand});
    }
    node.outputs = {end_};
    nodes.push_back(std::move(node));
  }

  void cast(DType dtype) {
    data_type_ = onnx_type_of(dtype);
    add_node("Cast", {}, {{.name = "to", .ints = {data_type_}}});
  }

  std::vector<Array> scale_and_zero_point(const Type& type) const {
    const int64_t needed = type.dtype == DType::INT16 ? 21 : 10;
    if (opset_ < needed)
      unsupported("a quantized ", type.dtype, " edge takes ONNX's opset ", needed, ", and the model has ", opset_);
    return {Array::of<float>({type.quantization->scales[0]}, {}),
            Array::of<int64_t>({type.quantization->zero_points.at(0)}, {}).cast(type.dtype)};
  }

  void reencode(const Type& from, const Type& to) {
    if (from.is_quantized()) add_node("DequantizeLinear", scale_and_zero_point(from));
    if (to.is_quantized()) add_node("QuantizeLinear", scale_and_zero_point(to));
    data_type_ = onnx_type_of(to.dtype);
  }

  std::string stem_, end_;
  int64_t data_type_;
  FreshNames& fresh_;
  int64_t opset_;
};

class EdgePlanner {
 public:
  EdgePlanner(const ModelProto& proto, const Model& model, FreshNames& fresh)
      : graph_(proto.graph),
        model_(model),
        fresh_(fresh),
        opset_(proto.opsets.contains("") ? proto.opsets.at("") : kNewestOpset) {}

  Edges plan() {
    move_inner_names_aside();
    for (size_t position = 0; position < graph_.inputs.size(); ++position) add_input(position);
    for (size_t position = 0; position < graph_.outputs.size(); ++position) add_output(position);
    return std::move(edges_);
  }

 private:
  void move_inner_names_aside() {
    for (const InterfaceChange& change : model_.interface_changes) {
      const auto* renamed = std::get_if<InterfaceChange::Renamed>(&change.what);
      if (!renamed) continue;
      const bool is_port = std::ranges::contains(graph_.inputs, renamed->to, &ValueInfoProto::name) ||
                           std::ranges::contains(graph_.outputs, renamed->to, &ValueInfoProto::name);
      // This also keeps the new name from being made up for something else.
      const std::string spare = fresh_.like(renamed->to);
      if (!is_port && spare != renamed->to) edges_.names.try_emplace(renamed->to, spare);
    }
  }

  int64_t source_type(const std::string& name) const {
    const auto tensor = std::ranges::find(model_.source_tensors, name, &SourceTensor::name);
    return tensor == model_.source_tensors.end() ? data_type::kUndefined : type_named(tensor->dtype);
  }

  // Those that take nodes.
  InterfaceChanges changes_to(Side side, size_t position) const {
    InterfaceChanges changes;
    for (const InterfaceChange& change : model_.interface_changes) {
      const bool is_free = std::holds_alternative<InterfaceChange::Moved>(change.what) ||
                           std::holds_alternative<InterfaceChange::Renamed>(change.what) ||
                           std::holds_alternative<InterfaceChange::SizeFixed>(change.what);
      if (change.side == side && change.position == position && !is_free) changes.push_back(change);
    }
    return changes;
  }

  // The graph has a bfloat16 port as float32.
  void require_exact_type(const std::string& source) const {
    if (source_type(source) == data_type::kBfloat16)
      unsupported("'", source, "' is bfloat16, so an ONNX result can only rename it; write .circle or .tflite");
  }

  void add_input(size_t position) {
    const std::string& source = graph_.inputs[position].name;
    const Value input = model_.main().inputs()[position];
    const InterfaceChanges changes = changes_to(Side::Input, position);
    Edges::Port& port = edges_.inputs.emplace_back(input.name());
    edges_.names[source] = changes.empty() ? port.name : fresh_.like(source + "/source");
    if (changes.empty()) return;
    require_exact_type(source);
    port.data_type = onnx_type_of(input.dtype());
    EdgeChain chain(port.name, *port.data_type, fresh_, opset_);
    for (const InterfaceChange& change : std::views::reverse(changes)) chain.add(change, /*forward=*/false);
    chain.end_at(edges_.names[source]);
    edges_.before.append_range(chain.nodes);
    edges_.constants.append_range(chain.constants);
  }

  void add_output(size_t position) {
    const std::string& source = graph_.outputs[position].name;
    const InterfaceChanges changes = changes_to(Side::Output, position);
    Edges::Port& port = edges_.outputs.emplace_back(model_.main().outputs()[position].name);
    // It has a name already if it is an input too, or an earlier output.
    if (!edges_.names.contains(source))
      edges_.names[source] = changes.empty() ? port.name : fresh_.like(source + "/source");
    const std::string& inner = edges_.names.at(source);
    if (inner == port.name && changes.empty()) return;
    const auto is_taken = [&](const NodeProto& node) { return node.outputs[0] == port.name; };
    if (std::ranges::contains(edges_.inputs, port.name, &Edges::Port::name) ||
        std::ranges::any_of(edges_.after, is_taken))
      unsupported("'", port.name, "' is an input or an output already, so ONNX cannot have it as an edited output too");
    require_exact_type(source);
    EdgeChain chain(inner, source_type(source), fresh_, opset_);
    for (const InterfaceChange& change : changes) chain.add(change, /*forward=*/true);
    chain.end_at(port.name);
    port.data_type = chain.data_type();
    edges_.after.append_range(chain.nodes);
    edges_.constants.append_range(chain.constants);
  }

  const GraphProto& graph_;
  const Model& model_;
  FreshNames& fresh_;
  int64_t opset_;
  Edges edges_;
};

}  // namespace

Edges edges_of(const ModelProto& proto, const Model& model, FreshNames& fresh) {
  Edges edges = EdgePlanner(proto, model, fresh).plan();
  std::erase_if(edges.names, [](const auto& entry) { return entry.first == entry.second; });
  return edges;
}

}  // namespace circlet::onnx
