#pragma once

#include "formats/onnx/scope.h"

namespace circlet::onnx {

// The graphs that the nodes of `graph` hold, for reports.
std::vector<SourceBody> bodies_in(const GraphProto& graph, const BodyBindings& lowered);

}  // namespace circlet::onnx
