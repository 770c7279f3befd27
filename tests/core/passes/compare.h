// Running a model before and after its rewrites.
#pragma once

#include "harness.h"
#include "passes/optimize.h"

namespace circlet {

using Firings = std::map<std::string, int64_t>;

// Level 0 and these flags, with the graph verified after every rewrite.
inline OptimizeOptions only(std::vector<std::string> flags) {
  return {.level = 0, .flags = std::move(flags), .verifies = true};
}

// Seeded, with a size of its own for each symbol. Integers are 0, 1 or 2.
std::vector<Array> inputs_for(const Model& model);

// Optimizes the model, and expects its outputs, and every tensor that has kept a name, to keep their values.
Firings optimize_and_compare(Model& model, const OptimizeOptions& options);

// A file's text, by its path in the repository.
std::string repository_file(const std::string& path);
// With CIRCLET_UPDATE set in the environment, writes the text to the file instead.
void expect_repository_file(const std::string& path, const std::string& text);

}  // namespace circlet
