// Why given sizes fail. The model is read again with those sizes left as symbols: the conditions that they break then
// show which input size is at fault, and trying its neighbours shows which would work.
#pragma once

#include "api/model_file.h"

namespace circlet {

// Adds causes and suggestions to the model's errors, and errors that the first ones have hidden.
void explain_errors(Model& model, const ModelFile& file, const ShapeRequest& request);

}  // namespace circlet
