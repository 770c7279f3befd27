// Local rules on TRANSPOSE. Choosing a layout for a whole stretch of the graph is the business of layout/.
#include <algorithm>

#include "ops/ops.h"
#include "passes/layout/permute.h"
#include "passes/layout/reshape_order.h"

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
  // The order in which the axes of `middle` would lie in memory without the first transpose.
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
  const auto change = order && !is_identity(*order) ? change_for_inputs(node, inverse(*order)) : std::nullopt;
  return change && !change->transposed_inputs.empty() ? in_changed_layout(node, *change) : no_match;
}

// mean(transpose(x)) -> mean(x), where the axes that remain keep their order
Rewrite fuse_transpose_with_mean(const Node& node) {
  const auto order = permutation_of(maker(node.input(0)));
  const auto change =
      order && !node.option<bool>("keep_dims") ? change_for_inputs(node, inverse(*order)) : std::nullopt;
  if (!change || change->transposed_inputs.empty() || !is_identity(change->result_order)) return no_match;
  return in_changed_layout(node, *change);
}

Matcher within_rank(const Setup& setup, Rewrite (*matcher)(const Node&)) {
  return [matcher, highest = setup.request.target.highest_layout_rank](const Node& node) {
    return has_rank_within(node, highest) ? matcher(node) : no_match;
  };
}

}  // namespace

Rules transpose_rules(const Setup& setup) {
  return {
      {.name = "remove_redundant_transpose",
       .description = "Makes two transposes in a row one, or none",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::TRANSPOSE},
       .matcher = merge_transposes,
       .overlaps = {"forward_transpose_op", "remove_unnecessary_transpose"}},
      {.name = "remove_redundant_transpose",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SHAPE},
       .matcher = measure_before_transpose},
      {.name = "remove_unnecessary_transpose",
       .description = "TRANSPOSE, RESHAPE, TRANSPOSE that keep the elements in order become one RESHAPE",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::TRANSPOSE},
       .matcher = remove_transposes_around_reshape,
       .overlaps = {"convert_nchw_to_nhwc"}},
      {.name = "substitute_transpose_to_reshape",
       .description = "A TRANSPOSE that only moves axes of size 1 becomes RESHAPE",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::TRANSPOSE},
       .matcher = transpose_to_reshape},
      {.name = "forward_transpose_op",
       .description = "Moves a TRANSPOSE past an elementwise operator",
       .level = 1,
       .stage = Stage::Fuse,
       .matcher = within_rank(setup, forward_transpose),
       .overlaps = {"convert_nchw_to_nhwc"}},
      {.name = "fuse_transpose_with_mean",
       .description = "A MEAN absorbs the TRANSPOSE before it",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::MEAN},
       .matcher = within_rank(setup, fuse_transpose_with_mean),
       .overlaps = {"convert_nchw_to_nhwc"}},
  };
}

}  // namespace circlet::passes
