// The constant that takes an input's place.
#pragma once

#include "edit/request.h"
#include "ir/type.h"

namespace circlet::edits {

// One number fills the whole shape, and a flat list is folded into it. Numbers for a quantized input are real ones,
// unless they come as an array of its own type. Throws if they do not fit `type`, or leave its shape open.
Constant frozen_constant(const Numbers& given, const std::string& input, const Type& type);

}  // namespace circlet::edits
