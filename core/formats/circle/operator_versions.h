// TFLite gives an operator a new version for each type or option that its kernel learns, so that an older runtime
// refuses a file rather than misreads it. A float CONV_2D has version 1, an int8 one 3, and a grouped one 6.
#pragma once

#include "ir/graph.h"

namespace circlet::circle {

// The version that the node's types and options call for, or that which it has in the source if that is higher.
int operator_version(const Node& node);

}  // namespace circlet::circle
