// The `--FLAG` options, which ONE's circle2circle has in one list: rules, edits, and a few that are neither.
#pragma once

#include "api/reports.h"
#include "api/requests.h"
#include "edit/edit.h"
#include "passes/optimize.h"

namespace circlet {

// What the level and the flags ask of each step of the pipeline.
struct Settings {
  EdgeFlags edges;
  std::vector<std::string> change_outputs;  // Split at the commas.
  RuleRequest rules;
  bool writes_origins = false;
  bool mutes_warnings = false;
  std::vector<std::string> warnings;
};

// Throws UsageError for a flag that does not exist, and Unsupported for one that Circlet only knows by name.
Settings settings_of(const OptimizeOptions& options);

// Whether it changes the inputs or outputs, and is no rule.
bool is_edit_flag(std::string_view text);

// Every flag, by name.
const std::vector<PassInfo>& list_passes();

}  // namespace circlet
