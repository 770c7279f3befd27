// Metadata that describes the operators or tensors, and so may not be copied as it is.
#pragma once

#include "ir/model.h"

namespace circlet::circle {

// The metadata to write beside `schedule`, the main graph's nodes. ONE's operator table is rebuilt; memory plans that
// no longer hold are dropped, with a warning. `min_runtime_version` is raised if it must be, and added to a TFLite
// file.
std::vector<Metadata> current_metadata(Model& model, Format format, const std::vector<Node*>& schedule);

}  // namespace circlet::circle
