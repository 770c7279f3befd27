// The steps of attention, shared by ONNX's operators and those of com.microsoft. Tensors with heads are
// [batch, heads, sequence, size].
#pragma once

#include "formats/onnx/lowering.h"

namespace circlet::onnx {

// From [batch, sequence, heads * size], and back.
Value split_heads(Value x, const Size& heads);
Value merge_heads(Value x);
inline Value after_past(Value past, Value x) { return past ? concat({past, x}, 2) : x; }

// query . key^T, times the node's `scale` or else 1 / sqrt(size). Several query heads may share a key head.
Value attention_scores(const Lowering& g, Value query, Value key);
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
