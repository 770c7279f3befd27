// Running a model before and after its rewrites.
#pragma once

#include "api/flags.h"
#include "harness.h"

namespace circlet {

using Firings = Counts;

struct Rewrites {
  int level = 2;
  std::vector<std::string> flags;
  Format format = Format::Circle;
  bool verifies = false;
};

// Applies the rules to a model that was not read from a file.
Firings optimize(Model& model, const Rewrites& rewrites);

// Level 0 and these flags, with the graph verified after every rewrite.
inline Rewrites only(std::vector<std::string> flags) {
  return {.level = 0, .flags = std::move(flags), .verifies = true};
}

// Seeded, with a size of its own for each symbol. Integers are 0, 1 or 2.
std::vector<Array> inputs_for(const Model& model);

// Optimizes the model, and expects its outputs, and every tensor that has an origin, to keep their values.
Firings optimize_and_compare(Model& model, const Rewrites& options);

// A rule on graphs that the text form cannot hold: one on which it fires, and one that it must leave alone.
struct SpecialCase {
  std::string rule;
  std::function<std::unique_ptr<Model>()> matching, other;
};
std::vector<SpecialCase> special_cases();

// A file's text, by its path in the repository.
std::string repository_file(const std::string& path);
// With CIRCLET_UPDATE set in the environment, writes the text to the file instead.
void expect_repository_file(const std::string& path, const std::string& text);

}  // namespace circlet
