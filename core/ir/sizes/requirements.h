// What a model's conditions ask of the inputs, in a reader's terms.
//
// A UNet records `2 * ((h + 3) // 4) == (h + 1) // 2` and `2 * ((h + 1) // 2) == h`. Conditions on one symbol repeat
// with the period of their divisors, so trying a few periods shows what they come to: `h % 4 == 0`.
#pragma once

#include <map>

#include "ir/sizes/conditions.h"

namespace circlet {

struct Requirement {
  std::string holds;  // In Python's syntax.
  uint32_t source_node;
  std::vector<std::string> symbols;
};

// Leaves out conditions on sizes that depend on data.
std::vector<Requirement> requirements(const std::vector<Condition>& conditions);

// The input symbols in a condition.
std::vector<std::string> symbols_of(const Condition& condition);

// Whether the condition is sure to fail with these sizes for its symbols.
bool fails_at(const Condition& condition, const std::map<std::string, int64_t>& sizes);

}  // namespace circlet
