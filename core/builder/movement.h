// Operators that move elements about. They take open sizes and negative axes, and return `x` itself where they
// would change nothing.
#pragma once

#include "builder/builder.h"
#include "ops/reshape.h"

namespace circlet {

// A RESHAPE to the same shape, for where a file needs a second tensor with the same elements. With a `zero` that is
// computed at run time, the runtime takes the copy's shape to be dynamic.
Value identity_copy(Value x, Value zero = {});

// `shape` holds real sizes: no -1, and 0 means empty.
Value reshape(Value x, const Shape& shape);
// Whether a rewrite may call reshape() with this shape; see follows_from_inputs().
bool can_reshape_to(const Graph& graph, const Shape& shape);
// `axes` refer to the result.
Value unsqueeze(Value x, const Dims& axes);
Value squeeze(Value x, const Dims& axes);
// Adds leading axes of size 1.
Value with_rank(Value x, int64_t rank);

Value transpose(Value x, const Permutation& permutation);
Value move_axis(Value x, int64_t from, int64_t to);
// [N, C, ...] to [N, ..., C], and back.
inline Value channels_last(Value x) { return move_axis(x, 1, -1); }
inline Value channels_first(Value x) { return move_axis(x, -1, 1); }

Value concat(const std::vector<Value>& parts, int64_t axis);
Value stack(const std::vector<Value>& parts, int64_t axis);
std::vector<Value> split(Value x, int64_t axis, int64_t count);
std::vector<Value> split_sizes(Value x, int64_t axis, const Shape& sizes);

Value slice(Value x, const Shape& begin, const Shape& sizes);
Value slice_axis(Value x, int64_t axis, const Size& begin, const Size& size);
// The indices must not be negative.
Value gather(Value x, Value indices, int64_t axis);
// With zeros, or with the scalar `fill`.
Value pad(Value x, const Shape& before, const Shape& after, Value fill = {});
Value broadcast_to(Value x, const Shape& shape);

}  // namespace circlet
