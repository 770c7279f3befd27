// Moving a TRANSPOSE through a reshape.
//
// Reshaping [N, C, H, W] to [N, C, H * W] merges H and W. In NHWC they are still side by side and in order, so the
// same reshape gives [N, H * W, C], which is the old result transposed by (0, 2, 1). Merging C and H has no such form.
#pragma once

#include "ir/sizes/shape.h"

namespace circlet::passes {

// The `out` for which a reshape of transpose(x, in) can give transpose(reshape(x, to), out), where x has the shape
// `from`. Absent if `in` parts or reorders axes that the reshape merges.
std::optional<Permutation> through_reshape(const Shape& from, const Shape& to, const Permutation& in);

}  // namespace circlet::passes
