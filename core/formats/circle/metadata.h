// Metadata that refers to operators or tensors by index, and so may not be copied as it is.
#pragma once

#include "ir/model.h"

namespace circlet::circle {

// The metadata to write beside `schedule`, the main graph's nodes. ONE's operator table is rebuilt; memory plans that
// no longer hold are dropped, with a warning.
std::vector<Metadata> current_metadata(Model& model, const std::vector<Node*>& schedule);

}  // namespace circlet::circle
