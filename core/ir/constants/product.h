#pragma once

#include "ir/constants/constant.h"

namespace circlet {

// matrix . vector + offsets, in float32. The matrix is read once, a little at a time, in the order in which it is
// stored.
Constant matrix_times_vector(const Constant& matrix, const Constant& vector, const Constant& offsets);

}  // namespace circlet
