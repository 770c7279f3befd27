// Fitting a graph to a target. Circle's operators take any element type and rank, but a runtime's kernels do not.
// Lowerings and rules ignore that; this step then rewrites each node that a kernel would refuse or miscompute.
#pragma once

#include "targets/target.h"

namespace circlet {

// Changes nothing when run again. Throws Unsupported, naming the source node, where there is no way.
void fit_to_target(Model& model, const Target& target);

}  // namespace circlet
