// Turning sizes back into operators that compute them at run time, which is how one lowering serves fixed and open
// shapes. Sizes are derived from the graph's inputs where possible, so no SHAPE ties an inner tensor to its layout.
#pragma once

#include "ir/graph.h"

namespace circlet {

// An int32 vector, or a tensor of `dims`. A constant if the sizes are fixed.
Value sizes_value(Graph& graph, const Shape& sizes);
Value sizes_value(Graph& graph, const Shape& sizes, const Dims& dims);
// An int32 scalar.
inline Value size_value(Graph& graph, const Size& size) { return sizes_value(graph, {size}, {}); }

// Whether the sizes can be computed from the graph's inputs alone. A rewrite must check this before it uses an open
// size, since the tensor that an unknown size comes from may lie downstream or be gone.
bool follows_from_inputs(const Graph& graph, const Shape& sizes);

}  // namespace circlet
