// The options that change a model's inputs or outputs. Those that return a number count what they changed.
#pragma once

#include "ir/model.h"

namespace circlet::passes {

int64_t fix_batch(Model& model);
// `names` is a list of tensors, separated by commas.
void change_outputs(Model& model, std::string_view names);
// Each rank-4 tensor at the edge keeps its name and gets a TRANSPOSE, for the layout pass to cancel.
int64_t make_inputs_nhwc(Model& model);
int64_t make_outputs_nhwc(Model& model);

}  // namespace circlet::passes
