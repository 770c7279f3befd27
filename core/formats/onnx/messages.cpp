#include "formats/onnx/messages.h"

#include "formats/onnx/fields.h"

namespace circlet::onnx {

WireWriter shape_message(const Shape& shape) {
  WireWriter message;
  for (const Size& size : shape) {
    WireWriter dim;
    if (size.is_constant())
      dim.integer(field::kDimValue, size.value());
    else if (size.is_known())
      dim.text(field::kDimParam, to_text(size));
    message.message(field::kDim, dim);
  }
  return message;
}

WireWriter value_info_message(const std::string& name, int64_t element_type, const std::optional<Shape>& shape) {
  WireWriter tensor = WireWriter().integer(field::kElementType, element_type);
  if (shape) tensor.message(field::kShape, shape_message(*shape));
  const WireWriter type = WireWriter().message(field::kTensorKind, tensor);
  return WireWriter().text(field::kName, name).message(field::kInfoType, type);
}

WireWriter tensor_message(const TensorProto& tensor) {
  WireWriter message;
  for (const int64_t size : tensor.dims) message.integer(field::kTensorDims, size);
  message.integer(field::kTensorType, tensor.data_type).text(field::kTensorName, tensor.name);
  return message.bytes(field::kRawData, tensor.data.value().load().bytes());
}

WireWriter node_message(const NodeProto& node) {
  enum : uint8_t { Integer = 2, Integers = 7 };
  WireWriter message;
  for (const std::string& name : node.inputs) message.text(field::kNodeInput, name);
  for (const std::string& name : node.outputs) message.text(field::kNodeOutput, name);
  message.text(field::kNodeOperator, node.op_type);
  for (const AttributeProto& attribute : node.attributes) {
    WireWriter entry = WireWriter().text(field::kName, attribute.name);
    for (const int64_t number : attribute.ints)
      entry.integer(attribute.is_list ? field::kAttributeIntegers : field::kAttributeInteger, number);
    message.message(field::kNodeAttribute,
                    entry.integer(field::kAttributeKind, attribute.is_list ? Integers : Integer));
  }
  return message;
}

}  // namespace circlet::onnx
