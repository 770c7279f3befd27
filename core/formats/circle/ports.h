// In a file an output is a tensor's name, while in the graph several outputs, or an input too, may share one value.
#pragma once

#include "ir/model.h"

namespace circlet::circle {

// Gives each output a tensor that bears its name, through an identity node where the value has another name to keep.
void name_outputs(Graph& graph, bool names_matter);

}  // namespace circlet::circle
