// Names stay truthful, since verification compares tensors by name: a tensor that holds the source's tensor N
// transposed by (0, 2, 3, 1) is called N/transposed_0231.
#pragma once

#include "ir/graph.h"

namespace circlet::passes {

// The name for the tensor `name` transposed by `permutation`. Empty if `name` is.
std::string transposed_name(std::string_view name, const Permutation& permutation);

// If the node is a TRANSPOSE of a nameless tensor, names that tensor after the result.
void name_transposed_input(const Node& node);

}  // namespace circlet::passes
