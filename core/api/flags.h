// The `--FLAG` options, which ONE's circle2circle has in one list: rules, edits, and a few that are neither.
#pragma once

#include "api/reports.h"
#include "api/requests.h"
#include "edit/edit.h"
#include "passes/optimize.h"

namespace circlet {

// What the level and the flags ask of each step of the pipeline.
struct Settings {
  Edits edits;
  RuleRequest rules;
  bool writes_origins = false;
  bool mutes_warnings = false;
  std::vector<std::string> warnings;
};

// Throws UsageError for a flag that does not exist, and Unsupported for one that Circlet only knows by name.
Settings settings_of(const OptimizeOptions& options);

// Every flag, by name.
const std::vector<PassInfo>& list_passes();

}  // namespace circlet
