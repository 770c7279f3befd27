// Finding where two models begin to differ, by comparing the inner tensors that both have.
#pragma once

#include "verify/verification.h"

namespace circlet {

// Tensors are paired by the candidate's origins. Absent if all that can be paired agree.
std::optional<FirstDifference> first_difference(const Trial& reference, const Trial& candidate, double tolerance,
                                                const Progress& progress);

}  // namespace circlet
