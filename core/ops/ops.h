// What the rest of the core may ask about an operator. Each family's file answers for its own.
#pragma once

#include "ir/graph.h"
#include "ops/traits.h"

namespace circlet {

struct Inferred {
  Type type;
  std::optional<Shape> elements;  // See Tensor::elements.
  // Its unknown sizes vary with the data (WHERE, UNIQUE, WHILE), so what a file declares must not fill them in.
  bool varies = false;
};

// The results' types. Throws Mismatch or Error on operands that no run could accept.
//
// `declared` is empty, or has the type that the file or the caller states for each result. Its element type and
// quantization are taken over. Its shape is used only where nothing else can tell: for an operator without a rule,
// and for a RESHAPE without a target. A 0 in a RESHAPE target is a size of 0: the readers resolve those that copy.
std::vector<Inferred> infer(const Operation& operation, std::span<const Value> inputs, std::span<const Type> declared,
                            Conditions& conditions);

// The new values of the inputs that hold a recurrent layer's state, each with its position.
using StateUpdates = std::vector<std::pair<size_t, Array>>;

// Runs one node that calls no subgraph. An omitted input is an empty Array. So may a constant be: it is then read from
// the node as far as it is needed.
std::vector<Array> evaluate(const Node& node, std::span<const Array> inputs, StateUpdates* updates = nullptr);

// The results as lazy constants, if every input is a constant and the operator can be evaluated on their types.
// Reads nothing. Transposes, slices, casts and the like stream; others are limited to limits::kFoldedBytes.
std::optional<std::vector<Constant>> fold(const Operation& operation, std::span<const Value> inputs,
                                          std::span<const Type> results);

// The multiply-adds of a convolution, a matrix product or a recurrent layer; 0 for other operators.
Size multiply_adds(const Node& node);

}  // namespace circlet
