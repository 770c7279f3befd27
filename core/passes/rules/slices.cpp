// Slices, splits and other movements that take everything, or that have a simpler operator.
#include <algorithm>

#include "builder/indices.h"
#include "passes/match.h"

namespace circlet::passes {
namespace {

// Its result's shape was inferred, and not merely declared by the file.
bool has_known_parameters(const Node& node) {
  return std::all_of(node.inputs().begin() + 1, node.inputs().end(),
                     [](Value input) { return input.elements() != nullptr; });
}

// For operators that can only keep a shape by keeping the tensor.
Rewrite remove_if_same_shape(const Node& node) {
  return same_shape(node.input(0), node.output()) && has_known_parameters(node) ? node.input(0) : Value();
}

// Paddings that cancel, such as -1 and 1, keep the shape too.
Rewrite remove_empty_pad(const Node& node) {
  const auto paddings = node.input(1).integers();
  return paddings && *paddings == Dims(paddings->size(), 0) ? node.input(0) : Value();
}

Rewrite remove_lone_concatenation(const Node& node) {
  return node.inputs().size() == 1 && node.activation() == Activation::NONE ? node.input(0) : Value();
}

bool takes_everything_in_order(const Node& node) {
  const auto strides = node.input(3).integers();
  return strides && has_known_parameters(node) &&
         std::ranges::all_of(*strides, [](int64_t stride) { return stride > 0; }) &&
         same_encoding(node.input(0).type(), node.output().type()) &&
         product(node.input(0).shape()) == product(node.output().shape());
}

Rewrite remove_strided_slice(const Node& node) {
  return same_shape(node.input(0), node.output()) && takes_everything_in_order(node) ? node.input(0) : Value();
}

Rewrite strided_slice_to_reshape(const Node& node) {
  if (same_shape(node.input(0), node.output()) || !takes_everything_in_order(node)) return no_match;
  return plain_reshape(node.input(0), node.output().shape());
}

Rewrite remove_split(const Node& node) {
  return node.outputs().size() == 1 ? node.input(node.op == Op::SPLIT ? 1 : 0) : Value();
}

Rewrite split_v_to_split(const Node& node) {
  const auto is_like_first = [&](Value part) { return same_shape(part, node.output()); };
  if (!has_known_parameters(node) || !std::ranges::all_of(node.outputs(), is_like_first)) return no_match;
  return remake(node, {node.input(2), node.input(0)}, Operation(Op::SPLIT, {{"num_splits", node.outputs().size()}}));
}

// The indices `i` of a GATHER that reads at (i + n) % n, as onnx2circle guards against negative ones, or at
// select(i < 0, i + n, i), as Circlet does. Empty if it has neither guard.
Value guarded_indices(const Node& gather) {
  const Value guarded = gather.input(1);
  const Node* wrap = made_by(guarded, Op::FLOOR_MOD);
  const Node* choice = made_by(guarded, Op::SELECT_V2);
  const Node* sum = wrap || choice ? made_by(wrap ? wrap->input(0) : choice->input(1), Op::ADD) : nullptr;
  if (!sum) return {};
  const Shape size{gather.input(0).size(gather.option("axis"))};
  const auto is_size = [&](Value value) { return value.elements() && *value.elements() == size; };
  const auto is_guard_of = [&](Value indices) {
    if (wrap) return is_size(wrap->input(1));
    const Node* test = made_by(choice->input(0), Op::LESS);
    return test && test->input(0) == indices && test->input(1).scalar() == 0 && choice->input(2) == indices;
  };
  return either_order(*sum, [&](Value indices, Value offset) {
    return is_size(offset) && is_guard_of(indices) && same_shape(indices, guarded) ? indices : Value();
  });
}

// Right only if no index is negative.
Rewrite remove_gather_guard(const Node& node) {
  const Value indices = guarded_indices(node);
  return indices ? remake(node, {node.input(0), indices}) : no_match;
}

// gather(x, cast(i, int64)) -> gather(x, i) for int32 indices, and the same with Circlet's guard between them.
Rewrite narrow_gather_indices(const Node& node) {
  const Value guarded = made_by(node.input(1), Op::SELECT_V2) ? guarded_indices(node) : Value();
  const Node* widening = made_by(guarded ? guarded : node.input(1), Op::CAST);
  if (!widening || widening->input(0).dtype() != DType::INT32 || widening->output().dtype() != DType::INT64)
    return no_match;
  const Value indices = widening->input(0);
  if (!guarded) return remake(node, {node.input(0), indices});
  const Size& size = node.input(0).size(node.option("axis"));
  return follows_from_inputs(node.graph(), {size}) ? remake(node, {node.input(0), from_start(indices, size)})
                                                   : no_match;
}

}  // namespace

Rules slice_rules() {
  return {
      {.name = "remove_unnecessary_slice",
       .description = "Removes a SLICE of everything",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SLICE},
       .matcher = remove_if_same_shape},
      {.name = "remove_unnecessary_strided_slice",
       .description = "Removes a STRIDED_SLICE of everything",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::STRIDED_SLICE},
       .matcher = remove_strided_slice},
      {.name = "substitute_strided_slice_to_reshape",
       .description = "A STRIDED_SLICE that only adds or drops axes of size 1 becomes RESHAPE",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::STRIDED_SLICE},
       .matcher = strided_slice_to_reshape},
      {.name = "remove_unnecessary_split",
       .description = "Removes a split into one part",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SPLIT, Op::SPLIT_V},
       .matcher = remove_split},
      {.name = "substitute_splitv_to_split",
       .description = "A SPLIT_V into equal parts becomes SPLIT",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SPLIT_V},
       .matcher = split_v_to_split},
      {.name = "remove_unnecessary_copy",
       .description = "Removes a pad, tile, broadcast or concatenation that adds nothing",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::TILE, Op::BROADCAST_TO},
       .matcher = remove_if_same_shape},
      {.name = "remove_unnecessary_copy",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::PAD, Op::PADV2, Op::MIRROR_PAD},
       .matcher = remove_empty_pad},
      {.name = "remove_unnecessary_copy",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::CONCATENATION},
       .matcher = remove_lone_concatenation},
      {.name = "narrow_gather_indices",
       .description = "A GATHER reads int32 indices as they are, without a CAST to int64",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::GATHER},
       .matcher = narrow_gather_indices},
      {.name = "remove_gather_guard",
       .description = "Removes the wrapping of a GATHER's indices; wrong if one is negative",
       .stage = Stage::Recognize,
       .roots = {Op::GATHER},
       .matcher = remove_gather_guard,
       .changes_results = true},
  };
}

}  // namespace circlet::passes
