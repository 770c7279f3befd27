// Telling equal constants apart from others without reading large weights.
#pragma once

#include "ir/graph.h"

namespace circlet::passes {

// Whether both are constants with the same type and elements. Large ones count as equal only if that is cheap to show.
bool same_constant(Value a, Value b);

// Makes the nodes that read equal constants read one of them. Returns how many constants went.
int64_t merge_equal_constants(Graph& graph);

}  // namespace circlet::passes
