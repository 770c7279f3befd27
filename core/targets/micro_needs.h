// What a program must give TFLite Micro to run a model.
#pragma once

#include "ir/model.h"

namespace circlet::targets {

// The size of the arena, for the reference kernels with 64-bit pointers. It errs on the high side. All shapes must
// be fixed.
uint64_t estimate_arena(Model& model);

// The methods of MicroMutableOpResolver to call, such as "AddConv2D".
std::vector<std::string> resolver_calls(Model& model);

}  // namespace circlet::targets
