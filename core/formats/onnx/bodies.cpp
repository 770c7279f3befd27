#include "formats/onnx/bodies.h"

namespace circlet::onnx {
namespace {

SourceBody::Tensor stored_tensor(const std::string& name, const TensorProto& tensor) {
  const DType dtype = tensor.data ? tensor.data->dtype() : DType::VARIANT;
  return {name, type_name(tensor.data_type), {dtype, to_shape(tensor.dims)}, tensor.data};
}

// A branch that is never taken has only what the file declares, whose sizes may be left over from other shapes.
SourceBody::Tensor computed_tensor(const std::string& name, const GraphProto& body, const BodyBindings& lowered) {
  if (const auto names = lowered.find(&body); names != lowered.end() && names->second.contains(name)) {
    const Binding& binding = names->second.at(name);
    if (!binding.value) return {.name = name, .dtype = binding ? "sequence" : "optional"};
    return {name, type_name(source_type_of(binding)), binding.value.type()};
  }
  const auto declared = body.value_info.find(name);
  return {.name = name, .dtype = declared == body.value_info.end() ? "" : type_name(declared->second.data_type)};
}

SourceBody body_of(const AttributeProto& attribute, size_t holder, const BodyBindings& lowered) {
  const GraphProto& graph = *attribute.graph;
  SourceBody body{.holder = holder, .role = attribute.name, .bodies = bodies_in(graph, lowered)};
  for (const ValueInfoProto& input : graph.inputs) {
    body.inputs.push_back(input.name);
    body.tensors.push_back(computed_tensor(input.name, graph, lowered));
  }
  for (const ValueInfoProto& output : graph.outputs) body.outputs.push_back(output.name);
  for (const TensorProto& tensor : graph.initializers) body.tensors.push_back(stored_tensor(tensor.name, tensor));
  for (const NodeProto& node : graph.nodes) {
    body.nodes.push_back(describe(node, /*in_main_graph=*/false));
    const AttributeProto* value = node.op_type == "Constant" ? node.attribute("value") : nullptr;
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      body.tensors.push_back(value && value->tensor ? stored_tensor(name, *value->tensor)
                                                    : computed_tensor(name, graph, lowered));
    }
  }
  return body;
}

}  // namespace

std::vector<SourceBody> bodies_in(const GraphProto& graph, const BodyBindings& lowered) {
  std::vector<SourceBody> bodies;
  for (size_t holder = 0; holder < graph.nodes.size(); ++holder) {
    for (const AttributeProto& attribute : graph.nodes[holder].attributes) {
      if (attribute.graph) bodies.push_back(body_of(attribute, holder, lowered));
    }
  }
  return bodies;
}

}  // namespace circlet::onnx
