// Converting to a file, for `circlet convert` and for ONE's commands.
#pragma once

#include "api/session.h"

namespace circlet::cli {

// Plans the conversion, with the files named by their paths. `request` is a ConvertOptions with its format set.
Conversion plan_conversion(const Session& session, Json request, const std::string& path);

// What happened, from a ConvertReport: a few lines on standard output, and the problems on standard error.
void print_conversion(const Json& report, const std::string& path);

}  // namespace circlet::cli
