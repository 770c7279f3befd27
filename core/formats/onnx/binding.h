// What an ONNX name stands for while a graph is lowered.
#pragma once

#include "ir/graph.h"

namespace circlet::onnx {

// Sequences and optionals exist only while converting: Circle has neither. An optional that holds something is that
// thing; an empty one, like an omitted input, is a Binding with nothing in it.
struct Binding {
  Value value;
  // TensorProto.DataType in the source, which may be narrower or wider than the value's. 0 if it is the same.
  int64_t source_type = 0;
  std::shared_ptr<const std::vector<Value>> sequence;
  // In place of `sequence` where only a run can tell the length: its tensors, along a new first axis.
  Value stacked;

  explicit operator bool() const { return value || sequence || stacked; }
};

using Bindings = std::vector<Binding>;

}  // namespace circlet::onnx
