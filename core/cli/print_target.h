// What a target's report says, for the terminal.
#pragma once

#include "api/reports.h"

namespace circlet::cli {

// With `lists_nodes`, each obstacle and fallback has a line of its own. Otherwise they are counted by reason.
std::string target_text(const TargetReport& report, bool lists_nodes);

}  // namespace circlet::cli
