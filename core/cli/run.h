// What the commands that run a model share.
#pragma once

#include "api/run.h"
#include "cli/command.h"

namespace circlet::cli {

// `own`, then --input and --seed.
std::vector<Parameter> with_input_parameters(std::vector<Parameter> own);
// The same, and --tolerance.
std::vector<Parameter> with_verify_parameters(std::vector<Parameter> own);

// The arrays of every --input.
NamedArrays given_inputs(const Arguments& arguments);
// Adds the number that `--key` gives, if it is given.
void add_number(Json& request, const Arguments& arguments, const std::string& key);

// Holds the bytes of a conversion against its source before they are written. Returns the VerifyReport, and throws if
// they differ.
Json verify_conversion(const Session& source, const Json& request, const Arguments& arguments,
                       const Conversion& conversion);
std::string verification_text(const Json& report);

}  // namespace circlet::cli
