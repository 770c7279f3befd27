// Local rules on TRANSPOSE. Choosing a layout for a whole stretch of the graph is the business of layout.cpp.
#include <algorithm>

#include "ops/ops.h"
#include "passes/permute.h"

namespace circlet::passes {
namespace {

// transpose(transpose(x, p), q) -> transpose(x, p . q)
Rewrite merge_transposes(const Node& outer) {
  const auto second = permutation_of(&outer);
  if (!second) return no_match;
  const Node* inner = maker(outer.input(0));
  if (const auto first = permutation_of(inner)) return transpose(inner->input(0), compose(*first, *second));
  return is_identity(*second) ? outer.input(0) : Value();
}

// shape(transpose(x, p)) -> shape(x)[p], so that no TRANSPOSE runs only to be measured
Rewrite measure_before_transpose(const Node& node) {
  const Node* inner = maker(node.input(0));
  const auto order = permutation_of(inner);
  return order ? gather(remake(node, {inner->input(0)})[0], integers(node.graph(), *order), 0) : Value();
}

// A reshape, with a target that is computed at run time if need be: that is far cheaper than moving the elements.
Value reshape_to(Value x, const Shape& shape) {
  if (const Value plain = plain_reshape(x, shape)) return plain;
  const bool can =
      !x.type().is_per_axis() && !std::ranges::contains(shape, Size(0)) && can_reshape_to(x.graph(), shape);
  return can ? reshape(x, shape) : Value();
}

Rewrite transpose_to_reshape(const Node& node) {
  const auto order = permutation_of(&node);
  return order && !moves_data(node.input(0).shape(), *order) ? reshape_to(node.input(0), node.output().shape())
                                                             : Value();
}

// transpose(reshape(transpose(x))) -> reshape(x), where the elements end up in the order they started in
Rewrite remove_transposes_around_reshape(const Node& outer) {
  const auto second = permutation_of(&outer);
  const Node* reshaping = maker(outer.input(0));
  const Node* inner = is_reshaping(reshaping) ? maker(reshaping->input(0)) : nullptr;
  const auto first = permutation_of(inner);
  if (!first || !second) return no_match;
  const Shape& middle = reshaping->output().shape();
  const auto stored = through_reshape(inner->output().shape(), middle, inverse(*first));
  if (!stored || moves_data(permuted(middle, *stored), compose(inverse(*stored), *second))) return no_match;
  return reshape_to(inner->input(0), outer.output().shape());
}

// f(transpose(x), constants) -> transpose(f(x, constants)), which brings f next to the node that may absorb it
Rewrite forward_transpose(const Node& node) {
  if (!is_elementwise(node.op)) return no_match;
  std::optional<Permutation> order;
  for (const Value input : node.inputs()) {
    if (input.constant()) continue;
    const auto own = permutation_of(maker(input));
    const auto is_here = [&](const Use& use) { return use.node == &node; };
    if (!own || (order && own != order) || input.is_output() || !std::ranges::all_of(input.uses(), is_here))
      return no_match;
    // Past a broadcast or a DEQUANTIZE, there would be more to move.
    if (!order && (!same_shape(input, node.output()) || node.op == Op::DEQUANTIZE)) return no_match;
    order = own;
  }
  const auto passage = order ? passage_from_inputs(node, inverse(*order)) : std::nullopt;
  return passage && !passage->data.empty() && !is_identity(*order) ? permuted_results(node, *passage) : no_match;
}

// mean(transpose(x)) -> mean(x), where the axes that remain keep their order
Rewrite fuse_transpose_with_mean(const Node& node) {
  const auto order = permutation_of(maker(node.input(0)));
  const auto passage =
      order && !node.option<bool>("keep_dims") ? passage_from_inputs(node, inverse(*order)) : std::nullopt;
  return passage && !passage->data.empty() && is_identity(passage->out) ? permuted_results(node, *passage) : no_match;
}

}  // namespace

Rules transpose_rules() {
  constexpr Stage kEarly = Stage::Recognize;
  return {
      {{"remove_redundant_transpose", "Makes two transposes in a row one, or none", 1},
       kEarly,
       {Op::TRANSPOSE},
       merge_transposes},
      {{"remove_redundant_transpose", "", 1}, kEarly, {Op::SHAPE}, measure_before_transpose},
      {{"remove_unnecessary_transpose",
        "TRANSPOSE, RESHAPE, TRANSPOSE that keep the elements in order become one RESHAPE", 1},
       Stage::Fuse,
       {Op::TRANSPOSE},
       remove_transposes_around_reshape},
      {{"substitute_transpose_to_reshape", "A TRANSPOSE that only moves axes of size 1 becomes RESHAPE", 1},
       Stage::Fuse,
       {Op::TRANSPOSE},
       transpose_to_reshape},
      {{"forward_transpose_op", "Moves a TRANSPOSE past an elementwise operator", 1},
       Stage::Fuse,
       {},
       forward_transpose},
      {{"fuse_transpose_with_mean", "A MEAN absorbs the TRANSPOSE before it", 1},
       Stage::Fuse,
       {Op::MEAN},
       fuse_transpose_with_mean},
  };
}

}  // namespace circlet::passes
