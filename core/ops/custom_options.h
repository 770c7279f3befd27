// The attributes of a TensorFlow operator that travels as CUSTOM, which are a FlexBuffer map.
#pragma once

#include "ir/graph.h"

namespace circlet::ops {

// A number, a boolean or a list of numbers; empty if the attribute is absent.
Dims custom_integers(const Operation& operation, const char* name);
std::optional<double> custom_number(const Operation& operation, const char* name);
// These throw Unsupported if it is absent. A count is at least 1.
double required_number(const Operation& operation, const char* name);
int64_t required_count(const Operation& operation, const char* name);
std::string custom_text(const Operation& operation, const char* name);
inline bool custom_flag(const Operation& operation, const char* name) {
  return custom_integers(operation, name) == Dims{1};
}

}  // namespace circlet::ops
