// Converting to a file, for `circlet convert` and for ONE's commands.
#pragma once

#include "api/session.h"

namespace circlet::cli {

// Plans the conversion, with the files named by their paths.
Conversion plan_conversion(const Session& session, const OptimizeOptions& options, const std::string& path);

// What happened: a few lines on standard output, and the problems on standard error.
// `target_option` is how the user of this command would name a target.
void print_conversion(const ConvertReport& report, const std::string& path, std::string_view target_option);

}  // namespace circlet::cli
