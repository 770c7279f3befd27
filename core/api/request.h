// Requests, from JSON to the core's own types. A malformed one is a UsageError.
#pragma once

#include "api/session.h"
#include "formats/shape_request.h"
#include "passes/optimize.h"

namespace circlet {

ShapeRequest shape_request(const Json& request);
OptimizeOptions optimize_options(const Json& request);

}  // namespace circlet
