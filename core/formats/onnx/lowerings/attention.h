// The steps of attention, shared by ONNX's operators and those of com.microsoft. Tensors with heads are
// [batch, heads, sequence, size].
#pragma once

#include <limits>

#include "formats/onnx/lowering.h"

namespace circlet::onnx {

// The score of a key that a query may not see. With -infinity, a query that may see none would give NaN.
constexpr float kHidden = std::numeric_limits<float>::lowest();

// From [batch, sequence, heads * size], and back.
Value split_heads(Value x, const Size& heads);
Value merge_heads(Value x);
inline Value after_past(Value past, Value x) { return past ? concat({past, x}, 2) : x; }

// Times the node's `scale`, or else 1 / sqrt(size).
Value scaled_queries(const Lowering& g, Value query);
// The scaled queries . key^T. Several query heads may share a key head.
Value attention_scores(const Lowering& g, Value query, Value key);
// Squeezes the scores into the range of the node's `softcap`, if it has one. This comes before any mask.
Value soft_capped(const Lowering& g, Value scores);
// A query that may see no key gives zeros, where a softmax would spread its weight over the hidden ones.
Value zero_if_blind(Value weights, Value visible);
Value weighted_values(Value weights, Value values);
// For each query and key, whether the key comes no later than `offset` places after the query.
Value causal_mask(Graph& graph, const Size& queries, const Size& keys, const Size& offset);
// For each member of the batch and each key, whether the key comes before that member's entry in `lengths`.
Value within_lengths(Value lengths, const Size& keys);

// Rotates pairs of the first features of each head, neighbours if the node has `attribute` set. `cos` and `sin` are
// [batch or 1, sequence, pairs]. `x` has heads, or is [batch, sequence, heads * size].
Value rotate(const Lowering& g, Value x, const Size& heads, Value cos, Value sin,
             std::string_view attribute = "interleaved");

}  // namespace circlet::onnx
