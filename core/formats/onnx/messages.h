// Messages that the source does not have.
#pragma once

#include "formats/onnx/proto.h"
#include "formats/onnx/wire_writer.h"

namespace circlet::onnx {

WireWriter shape_message(const Shape& shape);
WireWriter value_info_message(const std::string& name, int64_t element_type, const std::optional<Shape>& shape);
WireWriter tensor_message(const TensorProto& tensor);
// Its attributes must be integers.
WireWriter node_message(const NodeProto& node);

}  // namespace circlet::onnx
