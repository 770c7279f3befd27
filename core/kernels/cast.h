// Conversion between element types.
#pragma once

#include <cstddef>

#include "schema/dtype.h"

namespace circlet {

// Real, integer and boolean types; 4-bit integers only as the source.
bool can_cast(DType from, DType to);

// Floats are truncated towards zero and saturate; integers wrap. Both arrays must be aligned for their type.
void cast_elements(DType from_type, const std::byte* from, DType to_type, std::byte* to, size_t count);

}  // namespace circlet
