// What the runtimes' kernels take. The limits are those of TensorFlow Lite 2.19, from which Circle's kernels descend.
#pragma once

#include "builder/indices.h"
#include "targets/target.h"

namespace circlet::targets {

// Each gives the values that replace the node's results, or none if its kernel takes it as it is. The new nodes may
// need the same treatment in turn.
std::vector<Value> in_supported_types(const Node& node);
std::vector<Value> in_supported_rank(const Node& node, const Target& target);
std::vector<Value> in_form_for_onert(const Node& node);

void keep_infinite_outputs(Graph& graph);
void copy_outputs_that_are_read(Graph& graph);
// Changes the body of a WHILE, if it has to.
void legalize_body(const Node& loop);

}  // namespace circlet::targets
