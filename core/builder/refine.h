// The only ways in which a value's type changes once it is made. Each adds to what is known, and none can contradict
// it.
#pragma once

#include "ir/graph.h"

namespace circlet {

// Gives a value the shape that its maker knows, where inference found a roundabout form or a fresh unknown. Returns
// `x`, and throws if it cannot have that shape.
Value known_to_be(Value x, const Shape& shape);

// Whether no run could give a tensor both types.
bool contradicts(const Type& a, const Type& b);

// `fresh` is about to replace `old`. It takes the quantization and the size expressions of `old`, so that it shares
// the same unknown sizes with other tensors.
void inherit_type(Value fresh, Value old);

// Puts sizes in for symbols or unknowns, in every tensor of the graph.
void bind_sizes(Graph& graph, const Substitution& lookup);

// Says what the integers of an input stand for, before any node reads it.
void declare_quantization(Value input, std::shared_ptr<const Quantization> quantization);

}  // namespace circlet
