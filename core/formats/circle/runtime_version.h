// The `min_runtime_version` of a TFLite file: the oldest release that has each of its operators, at its version.
#pragma once

#include <array>

#include "ir/model.h"

namespace circlet::circle {

// Major, minor and patch.
using Release = std::array<int, 3>;

// Reads "2.14.0", up to the first character that does not fit. What is missing counts as 0.
Release parse_release(std::string_view text);

// The oldest TensorFlow Lite that runs the model's live graphs. Custom operators do not count.
Release oldest_runtime(Model& model);

}  // namespace circlet::circle
