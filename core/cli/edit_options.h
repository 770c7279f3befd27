// The options that edit a model: cuts, names, frozen inputs, and the types and values at its edges.
#pragma once

#include "cli/command.h"
#include "edit/request.h"

namespace circlet::cli {

std::vector<Parameter> edit_parameters();
EditOptions edit_options_of(const Arguments& arguments);

}  // namespace circlet::cli
