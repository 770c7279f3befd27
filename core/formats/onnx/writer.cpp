// The main graph is written from its parse, which a cut may have changed, and the rest of the file is copied. Beyond
// the edits, only these change:
//
//   - Inputs, outputs and value_info get the inferred shapes, and tensors without a value_info get one.
//   - A node whose list of sizes had the old ones baked in gets a new initializer in its place.
//   - Tensors in external files point into one joined data file.
#include "formats/onnx/writer.h"

#include <algorithm>

#include "formats/onnx/edges.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/messages.h"

namespace circlet::onnx {
namespace {

class ModelWriter {
 public:
  ModelWriter(const SourcePtr& source, const ModelProto& proto, Model& model, JoinedData& data)
      : graph_(proto.graph),
        model_(model),
        fresh_(proto.graph),
        edges_(edges_of(proto, model, fresh_)),
        copier_(source, data) {
    copier_.names = edges_.names;
    copier_.forgets_inner_sizes =
        std::ranges::any_of(model.main().inputs(), [](Value x) { return x.tensor().resized; });
    for (const SourceTensor& tensor : model.source_tensors) tensors_.emplace(tensor.name, &tensor);
    for (const auto& [index, refit] : model.refitted) add_refit(model.source_nodes[index], refit);
  }

  WritePlan write() {
    WireWriter out;
    for (WireReader fields(*copier_.source()); const auto entry = fields.next();) {
      if (entry->number == field::kIrVersion) lists_initializers_ = fields.integer(*entry) < 4;
    }
    for (WireReader fields(*copier_.source()); const auto entry = fields.next();) {
      if (entry->number == field::kModelGraph)
        out.message(entry->number, main_graph(fields.message(*entry)));
      else if (entry->number == field::kModelFunction)
        out.message(entry->number, copier_.copy(Copier::Message::Function, *entry));
      else
        out.copy(copier_.source(), *entry);
    }
    if (!copier_.new_operands.empty()) {
      unsupported("the node that gives '", copier_.new_operands.begin()->first,
                  "' needs new sizes, which cannot be written there");
    }
    return out.plan();
  }

 private:
  void add_refit(const SourceNode& node, const Refit& refit) {
    if (!refit.input) {
      unsupported(node.op, " '", node.name, "' was made for the old sizes, and what it needs now cannot be written ",
                  "as ONNX; write .circle or .tflite, or export the model with these sizes open");
    }
    if (copier_.new_operands.contains(node.outputs.at(0))) return;
    const std::string name = fresh_.like(node.outputs.at(0) + "/target");
    copier_.new_operands.try_emplace(node.outputs.at(0), *refit.input, name);
    edges_.constants.push_back({name, data_type::kInt64, {std::ssize(refit.list)}, Array::of(to_dims(refit.list))});
  }

  WireWriter main_graph(WireReader fields) {
    WireWriter out;
    std::map<std::string, WireField> listed;  // The inputs, among which there may be initializers.
    while (const auto entry = fields.next()) {
      const uint32_t number = entry->number;
      if (number == field::kGraphInput) listed.emplace(first_text(fields.message(*entry), field::kName), *entry);
      const bool is_parsed = number == field::kGraphNode || number == field::kInitializer ||
                             number == field::kSparseInitializer || field::is_value_info(number);
      if (!is_parsed) out.copy(copier_.source(), *entry);
    }
    add_nodes(out);
    add_ports(out, Side::Input);
    for (const TensorProto& initializer : graph_.initializers) add_initializer(out, initializer, listed);
    for (const TensorProto& constant : edges_.constants) add_initializer(out, constant, {});
    add_ports(out, Side::Output);
    describe_inner_tensors(out);
    return out;
  }

  void add_nodes(WireWriter& out) {
    for (const NodeProto& node : edges_.before) out.message(field::kGraphNode, node_message(node));
    for (const NodeProto& node : graph_.nodes)
      out.message(field::kGraphNode, node.stored ? copier_.copy(node) : node_message(with_new_names(node)));
    for (const NodeProto& node : edges_.after) out.message(field::kGraphNode, node_message(node));
  }

  NodeProto with_new_names(NodeProto node) const {
    for (std::string& name : node.inputs) name = copier_.new_name(name);
    for (std::string& name : node.outputs) name = copier_.new_name(name);
    return node;
  }

  // One of the source's that is listed as an input stays one. A frozen input does not.
  void add_initializer(WireWriter& out, TensorProto tensor, const std::map<std::string, WireField>& listed) {
    const bool is_listed = tensor.stored && listed.contains(tensor.name);
    tensor.name = copier_.new_name(tensor.name);
    if (!tensor.stored) {
      out.message(field::kInitializer, tensor_message(tensor));
    } else {
      const bool is_sparse = tensor.stored->number == field::kSparseInitializer;
      const auto kind = is_sparse ? Copier::Message::SparseTensor : Copier::Message::Tensor;
      out.message(tensor.stored->number, copier_.copy(kind, *tensor.stored));
    }
    if (is_listed || lists_initializers_)
      out.message(field::kGraphInput, value_info_message(tensor.name, tensor.data_type, to_shape(tensor.dims)));
  }

  void add_ports(WireWriter& out, Side side) {
    const bool is_input = side == Side::Input;
    const std::vector<Output> ports = ports_of(model_, side);
    for (size_t position = 0; position < ports.size(); ++position) {
      const Edges::Port& port = (is_input ? edges_.inputs : edges_.outputs)[position];
      const ValueInfoProto& declared = (is_input ? graph_.inputs : graph_.outputs)[position];
      const WireWriter info = port.data_type
                                  ? value_info_message(port.name, *port.data_type, ports[position].value.type().shape)
                                  : port_info(declared, port.name, side);
      out.message(is_input ? field::kGraphInput : field::kGraphOutput, info);
      if (!port.data_type) described_.insert(declared.name);
    }
  }

  WireWriter port_info(const ValueInfoProto& declared, const std::string& name, Side side) {
    const SourceTensor& tensor = *tensors_.at(declared.name);
    const std::optional<Shape> shape = tensor.value ? tensor.value.type().shape : std::nullopt;
    if (has_type(declared)) return copier_.copy_info(declared.stored.value(), name, shape);
    if (type_named(tensor.dtype) == data_type::kUndefined) return WireWriter().text(field::kName, name);
    if (tensor.has_guessed_type) {
      model_.report(Severity::Warning, {},
                    cat("the file does not say which type '", name, "' has, so it is taken to be ", tensor.dtype));
    }
    if (!shape) {
      model_.report(
          Severity::Warning, {},
          cat("the rank of '", name, "' is not known, and ONNX's checker wants one; give it with --", side, "-shape"));
    }
    return value_info_message(name, type_named(tensor.dtype), shape);
  }

  static bool has_type(const ValueInfoProto& info) {
    return info.stored && (info.data_type != data_type::kUndefined || !info.container.empty());
  }

  // A guessed element type is left out, since a wrong one makes the file invalid.
  void describe_inner_tensors(WireWriter& out) const {
    for (const NodeProto& node : graph_.nodes) {
      for (const std::string& name : node.outputs) {
        if (name.empty() || described_.contains(name)) continue;
        const SourceTensor& tensor = *tensors_.at(name);
        const std::optional<Shape> shape = tensor.value ? tensor.value.type().shape : std::nullopt;
        const auto declared = graph_.value_info.find(name);
        const int64_t type = type_named(tensor.dtype);
        if (declared != graph_.value_info.end() && has_type(declared->second))
          out.message(field::kValueInfo, copier_.copy_info(*declared->second.stored, copier_.new_name(name), shape));
        else if (shape && !tensor.has_guessed_type && type != data_type::kUndefined)
          out.message(field::kValueInfo, value_info_message(copier_.new_name(name), type, shape));
      }
    }
  }

  const GraphProto& graph_;
  Model& model_;
  FreshNames fresh_;
  Edges edges_;
  Copier copier_;
  bool lists_initializers_ = false;  // Before IR version 4, each must be an input too.
  std::unordered_map<std::string_view, const SourceTensor*> tensors_;
  std::set<std::string> described_;
};

}  // namespace

Written write(const SourcePtr& source, const std::map<std::string, SourcePtr>& data_files, const ModelProto& proto,
              Model& model, const std::string& data_name) {
  JoinedData data(data_files, data_name, /*whole_files=*/!proto.is_cut);
  WritePlan plan = ModelWriter(source, proto, model, data).write();
  if (plan.size() > INT32_MAX)
    unsupported("with its shapes the file would pass protobuf's limit of 2 GB; save the source with external data");
  return {std::move(plan), std::move(data.plan)};
}

}  // namespace circlet::onnx
