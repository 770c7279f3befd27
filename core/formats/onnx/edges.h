// The edits of a model's inputs and outputs as ONNX nodes around the source's graph, from Model::interface_changes.
//
// With `--input-type uint8 --input-std 255`, the input `x` becomes
//
//   x: uint8 -> Cast -> Div -> x/source, which the source's nodes now read.
#pragma once

#include "formats/onnx/copier.h"

namespace circlet::onnx {

struct Edges {
  struct Port {
    std::string name;
    // Set if nodes lie between it and the source's tensor, so that the source's declaration does not hold for it.
    std::optional<int64_t> data_type;
  };

  std::vector<Port> inputs, outputs;
  std::vector<NodeProto> before, after;
  std::vector<TensorProto> constants;
  NewNames names;  // Of the source's tensors.
};

Edges edges_of(const ModelProto& proto, const Model& model, FreshNames& fresh);

}  // namespace circlet::onnx
