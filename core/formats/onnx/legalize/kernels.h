// What the runtimes' kernels take. The limits are those of TensorFlow Lite 2.19, from which Circle's kernels descend.
#pragma once

#include "formats/onnx/lowerings/indices.h"

namespace circlet::onnx {

// Each gives the values that replace the node's results, or none if its kernel takes it as it is. The new nodes may
// need the same treatment in turn.
std::vector<Value> in_supported_types(const Node& node);
std::vector<Value> in_supported_rank(const Node& node);

// Changes the body of a WHILE, if it has to.
void legalize_body(const Node& loop);

}  // namespace circlet::onnx
