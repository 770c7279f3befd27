// Numbers as people type them.
#pragma once

#include "edit/request.h"

namespace circlet::edits {

// `16000`, `true`, `0.5, -inf`, `(1, 2)` or `[[1 2] [3 4]]`. Brackets give the shape. The result is int64 if all are
// written as whole numbers, and otherwise float64. Throws UsageError.
Array parse_numbers(std::string_view text);

inline Array array_of(const Numbers& given) { return given.array ? given.array : parse_numbers(given.text); }

}  // namespace circlet::edits
