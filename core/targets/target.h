// What is known of the runtimes that a result is for.
#pragma once

#include "passes/optimize.h"

namespace circlet {

struct Target {
  std::vector<std::string_view> missing_operators;
  std::vector<std::string_view> idle_rules;
  bool needs_plain_weights = false;
  int64_t highest_slice_rank = 5;
  bool avoids_onert_faults = false;
  bool goes_to_one = false;
};

// For any runtime that reads the format.
const Target& default_target(Format format);

TargetTraits traits_of(const Target& target, Format source);

}  // namespace circlet
