// The single edits. Those that return a number count the inputs or outputs that they have changed.
#pragma once

#include "ir/model.h"

namespace circlet::edits {

int64_t fix_batch(Model& model);
void change_outputs(Model& model, const std::vector<std::string>& names);
// Each rank-4 tensor at the edge keeps its name and gets a TRANSPOSE, for layout assignment to cancel.
int64_t make_inputs_nhwc(Model& model);
int64_t make_outputs_nhwc(Model& model);

}  // namespace circlet::edits
