// The options that several commands take, and the request that they make.
#pragma once

#include "api/session.h"
#include "cli/command.h"

namespace circlet::cli {

// MODEL, then `own`, then --input-shape, --dim, --output-shape and the edits.
std::vector<Parameter> model_parameters(const std::vector<Parameter>& own);
// `own`, then -O, --io-layout, --target and those of the quantizer.
std::vector<Parameter> with_rewrite_parameters(std::vector<Parameter> own);

Parameter target_parameter();

std::optional<TargetName> target_of(const Arguments& arguments);
ShapeRequest shapes_of(const Arguments& arguments);
// With the shapes.
OptimizeOptions options_of(const Arguments& arguments);

// Splits NAME=VALUE at the last `=`, since a tensor's name may hold one. The name is empty if there is none.
std::pair<std::string, std::string> split_assignment(const std::string& word);

}  // namespace circlet::cli
