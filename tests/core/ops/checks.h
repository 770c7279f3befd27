// One-line checks of operators, in the text form. The last line of a text is a call, whose results are looked at.
#pragma once

#include "harness.h"
#include "ir/constants/array.h"

namespace circlet {

// "float32[2]{1.5, 2}", with floats to four digits.
std::string shown(const Array& array);

// The results of running a graph of constants. Fails the test unless the shape rule, and folding, agree with them.
std::string value_of(std::string_view text, int results = 1);
// The results' types, then their elements where those are followed: "int32[2]{height, 3}".
std::string type_of(std::string_view text, int results = 1);
// Why each recorded condition might not hold.
std::string conditions_of(std::string_view text, int results = 1);
// The error that building or running gives.
std::string refusal_of(std::string_view text, int results = 1);

// Lines are separated by semicolons.
std::unique_ptr<Model> model_of(std::string_view text, int results = 1);

// The graph `text`, after lines that make `s` the shape of an input.
inline std::string with_sizes(std::string_view text) {
  return cat("input x: float32[batch, height, 4]; s = SHAPE(x) out_type=INT32; ", text);
}

}  // namespace circlet
