// The optimizer as the rest of the core sees it.
#pragma once

#include "ir/model.h"

namespace circlet {

struct OptimizeOptions {
  int level = 2;
  // As on the command line: "--fuse_instnorm", "--no-fuse_gelu", "--change_outputs=a,b". Later ones win.
  std::vector<std::string> flags;
  bool nhwc_io = false;
  // Circle's own operators are decomposed for TFLite, whatever the level.
  Format target = Format::Circle;
  // Checks the whole graph after every rewrite. For tests: it takes quadratic time.
  bool verifies = false;
};

// Returns how often each rule fired. Throws UsageError for a flag that does not exist.
std::map<std::string, int64_t> optimize(Model& model, const OptimizeOptions& options);

// Throws what optimize() would for the level and the flags alone.
void check_options(const OptimizeOptions& options);

struct PassInfo {
  std::string_view name;
  std::string_view description;  // One line.
  int level;                     // The lowest that includes it; 3 if none does.
  bool takes_value = false;
  bool changes_results = false;
};

std::vector<PassInfo> list_passes();

}  // namespace circlet
