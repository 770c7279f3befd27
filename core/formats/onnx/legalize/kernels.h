// What the runtimes' kernels take. The limits are those of TensorFlow Lite 2.19, from which Circle's kernels descend.
#pragma once

#include "formats/onnx/lowerings/indices.h"

namespace circlet::onnx {

// Each gives the values that replace the node's results, or none if its kernel takes it as it is. The new nodes may
// need the same treatment in turn.
std::vector<Value> in_supported_types(const Node& node);
std::vector<Value> in_supported_rank(const Node& node, Format target);
std::vector<Value> in_form_for_onert(const Node& node);

// A RESHAPE of `x` to its own shape. With a `zero` that only a run can tell, so can the result's shape.
Value copied(Value x, Value zero = {});
void keep_infinite_outputs(Graph& graph);
void copy_outputs_that_are_read(Graph& graph);
// Changes the body of a WHILE, if it has to.
void legalize_body(const Node& loop);

}  // namespace circlet::onnx
