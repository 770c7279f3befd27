// What rules ask about the nodes around their root, and the few things that they all build.
#pragma once

#include "builder/math.h"
#include "builder/movement.h"
#include "ops/traits.h"
#include "passes/rule.h"

namespace circlet::passes {

// The node that makes `value`, if it touches no state. The empty value has none.
const Node* maker(Value value);
// The same, if it is an `op` without a fused activation.
const Node* made_by(Value value, Op op);
// The same, if nothing but the caller reads `value`, so that the node goes once the caller does.
const Node* only_made_by(Value value, Op op);
// The one node that reads `value`, or null.
const Node* only_reader(Value value);
// The first operand of the node that makes `value`, if that is an `op`. Otherwise `value` itself.
Value looking_through(Value value, Op op);
bool is_custom(const Node* node, std::string_view code);

// The first match of `attempt` on the node's two operands, in either order.
template <class Attempt>
auto either_order(const Node& node, const Attempt& attempt) {
  auto result = attempt(node.input(0), node.input(1));
  if constexpr (std::is_same_v<decltype(result), Rewrite>) {
    return result.values.empty() ? attempt(node.input(1), node.input(0)) : result;
  } else {
    return result ? result : attempt(node.input(1), node.input(0));
  }
}

inline bool is_float32(Value value) { return value && value.dtype() == DType::FLOAT32; }
inline bool same_shape(Value a, Value b) { return a.has_rank() && a.type().shape == b.type().shape; }
// Null unless it is a dense float32 constant.
const Constant* float_constant(Value value);
// The elements of a float32 constant that is small enough to read.
std::optional<std::vector<float>> small_floats(Value value);
// The value of a float32 constant of one element.
std::optional<double> float_scalar(Value value);
// Within the rounding of the constants that exporters write.
bool is_near(double a, double b);
// `value` as a vector, if it is a float32 constant that, broadcast against `data`, varies along `axis` at most and
// leaves the shape of `data` as it is. The vector has one element or one for each index.
std::optional<Constant> along_axis(Value value, Value data, int64_t axis);
// Whether a changed copy of this constant would take its place, or is too small to matter.
bool can_replace(Value constant);

// RESHAPE, SQUEEZE or EXPAND_DIMS, to a shape that was inferred and not merely declared.
bool is_reshaping(const Node* node);
// Of a TRANSPOSE with a constant order.
std::optional<Permutation> permutation_of(const Node* node);
// The `x` of a TRANSPOSE that swaps the last two axes of x, or the empty value. Reshapes may merge the other axes for
// it.
Value before_swap(Value value);
// Whether transposing a tensor of this shape changes the order of its elements.
bool moves_data(const Shape& shape, const Permutation& permutation);
// The axes that a constant names, sorted, each once and none negative.
std::optional<Dims> axes_of(Value axes, int64_t rank);

// Where a SLICE or a STRIDED_SLICE with steps of 1 starts, if that is fixed and the rank is kept.
std::optional<Dims> slice_begin(const Node* node);

// A RESHAPE with a constant target, or the empty value if the shape allows none.
Value plain_reshape(Value x, const Shape& shape);

// `value`, which a rule has built from constants. Throws Unsupported, and so ends the match, if it was too large to
// fold.
Value folded(Value value);

Operation with_option(Operation operation, const Option& option);
Operation with_activation(Operation operation, Activation activation);
// `x` with the activation, fused if the rule has just made a node that can take it.
Value activate(Value x, Activation activation);

}  // namespace circlet::passes
