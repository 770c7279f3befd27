// Circle's operators take any element type and rank, but a runtime's kernels do not. Lowerings and rewrites ignore
// that; this step then rewrites each node that a kernel would refuse into nodes that it takes.
#pragma once

#include "ir/model.h"

namespace circlet::onnx {

// Changes nothing when run again. Throws Unsupported, naming the source node, where there is no way.
void legalize(Model& model, Format target);

}  // namespace circlet::onnx
