// A file marks an open size with -1 in `shape_signature`, and still needs a number for it in `shape`. A runtime works
// with those numbers until the inputs are resized, so the model must run at them: a 3 x 3 convolution without padding
// cannot start with a height of 1.
#pragma once

#include "ir/size_search.h"

namespace circlet::circle {

class DefaultSizes {
 public:
  // Keeps the source's own numbers, unless they break a condition. The rest are as small as the conditions allow.
  explicit DefaultSizes(const Model& model);

  // The size at those inputs. If it depends on data, it is what the source stored, or else 1.
  int32_t of(const Size& size) const;

 private:
  const Model& model_;
  SymbolSizes symbols_;
};

}  // namespace circlet::circle
