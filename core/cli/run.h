// What the commands that run a model share.
#pragma once

#include "api/session.h"
#include "cli/command.h"

namespace circlet::cli {

// `own`, then --input and --seed.
std::vector<Parameter> with_input_parameters(std::vector<Parameter> own);
// The same, and --tolerance, --expect and --reference.
std::vector<Parameter> with_verify_parameters(std::vector<Parameter> own);

// `name` is for the array of a .npy file.
NamedArrays arrays_in_file(const std::string& name, const std::string& path, const NameFilter& is_wanted = {});
// The arrays of every use of an option such as --input.
NamedArrays arrays_given(const Arguments& arguments, const std::string& option, const NameFilter& is_wanted = {});
// The number that an option gives, if it is given.
std::optional<double> number_given(const Arguments& arguments, const std::string& option);
std::optional<int64_t> whole_number_given(const Arguments& arguments, const std::string& option);

// Holds the bytes of a conversion against its source before they are written. Throws if they differ.
VerifyReport verify_conversion(const Session& source, const OptimizeOptions& options, const Arguments& arguments,
                               const Conversion& conversion);
std::string verification_text(const VerifyReport& report);

}  // namespace circlet::cli
