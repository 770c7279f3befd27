// Custom operators of TFLite and MediaPipe that Circlet defines by builtin ones. That one definition is how it runs
// them, and what a target without them gets. Each family's file here registers a shape rule and a `spelled_out`.
#pragma once

#include "ir/graph.h"

namespace circlet {

bool can_spell_out(const Operation& operation);

// The results, from builtin operators on `inputs`. Those are real numbers, so quantized ones are dequantized first.
std::vector<Value> spell_out(const Operation& operation, std::vector<Value> inputs);

}  // namespace circlet
