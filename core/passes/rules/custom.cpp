// TensorFlow operators that old converters passed on as CUSTOM, and that have builtin equivalents.
#include <algorithm>

#include "ops/custom_options.h"
#include "passes/match.h"

namespace circlet::passes {
namespace {

using ops::custom_flag;

Matcher on_custom(std::string_view code, size_t inputs, Rewrite (*matcher)(const Node&)) {
  return [=](const Node& node) {
    return is_custom(&node, code) && node.inputs().size() == inputs ? matcher(node) : no_match;
  };
}

Rewrite fold_add(const Node& node) {
  if (!node.input(0).constant() || !node.input(1).constant()) return no_match;
  return folded(node.input(0) + node.input(1));
}

// ADD broadcasts by itself, so a broadcast to the other operand's shape is skipped.
Rewrite resolve_add(const Node& node) {
  const auto unbroadcast = [](Value x, Value other) {
    const Node* broadcast = maker(x);
    const bool skips = broadcast && (broadcast->op == Op::BROADCAST_TO || is_custom(broadcast, "BroadcastTo"));
    return skips && same_shape(x, other) ? broadcast->input(0) : x;
  };
  const Value a = unbroadcast(node.input(0), node.input(1));
  const Value b = a == node.input(0) ? unbroadcast(node.input(1), a) : node.input(1);
  return remake(node, {a, b}, Op::ADD);
}

Rewrite resolve_batch_matmul(const Node& node) {
  const bool left = custom_flag(node, "adj_x");
  const bool right = custom_flag(node, "adj_y");
  return remake(node, node.inputs(), Operation(Op::BATCH_MATMUL, {{"adjoint_lhs", left}, {"adjoint_rhs", right}}));
}

Rewrite resolve_matmul(const Node& node) {
  if (node.input(0).rank() != 2 || node.input(1).rank() != 2) return no_match;
  const Value x = custom_flag(node, "transpose_a") ? transpose(node.input(0), {1, 0}) : node.input(0);
  const Value weights = custom_flag(node, "transpose_b") ? node.input(1) : transpose(node.input(1), {1, 0});
  return remake(node, {x, weights, {}}, Op::FULLY_CONNECTED);
}

Rewrite resolve_split(const Node& node) {
  const auto sizes = node.input(1).integers();
  const auto axis = node.input(2).integers();
  if (!sizes || !axis || axis->size() != 1 || sizes->size() != node.outputs().size()) return no_match;
  return remake(node, {node.input(0), integers(node.graph(), *sizes), integers(node.graph(), *axis, Dims{})},
                Operation(Op::SPLIT_V, {{"num_splits", sizes->size()}}));
}

Rewrite resolve_broadcast(const Node& node) { return remake(node, node.inputs(), Op::BROADCAST_TO); }

// For each place of the window along one axis, the indices that it covers. Padding repeats the nearest index, which
// the window covers anyway.
std::vector<Dims> windows(int64_t size, int64_t places, int64_t window, int64_t stride) {
  const int64_t before = std::max<int64_t>((places - 1) * stride + window - size, 0) / 2;
  std::vector<Dims> covered(places);
  for (int64_t place = 0; place < places; ++place) {
    for (int64_t i = 0; i < window; ++i)
      covered[place].push_back(std::clamp<int64_t>(place * stride + i - before, 0, size - 1));
  }
  return covered;
}

// The pixels of each window are gathered side by side. ARG_MAX picks one, and a table tells which pixel that was.
Rewrite resolve_max_pool_with_argmax(const Node& node) {
  constexpr int64_t kLargestTable = 1 << 22;
  Graph& graph = node.graph();
  const Value x = node.input(0);
  const Dims window = ops::custom_integers(node, "ksize");
  const Dims stride = ops::custom_integers(node, "strides");
  const auto is_spatial = [](const Dims& d) { return d.size() == 4 && d[0] == 1 && d[1] > 0 && d[2] > 0 && d[3] == 1; };
  if (!is_float32(x) || !x.type().is_fixed() || x.rank() != 4 || !is_spatial(window) || !is_spatial(stride) ||
      node.outputs().size() != 2)
    return no_match;
  const Padding padding = ops::custom_text(node, "padding") == "SAME" ? Padding::SAME : Padding::VALID;
  const Value pooled = make({Op::MAX_POOL_2D,
                             {{"padding", padding},
                              {"stride_h", stride[1]},
                              {"stride_w", stride[2]},
                              {"filter_height", window[1]},
                              {"filter_width", window[2]}}},
                            {x});
  const Dims in = to_dims(x.shape());
  const Dims out = to_dims(pooled.shape());
  const int64_t places = out[1] * out[2];
  const int64_t area = window[1] * window[2];
  if (element_count(in) == 0 || element_count(in) > INT32_MAX || element_count(Dims{places, area}) > kLargestTable ||
      std::max(in[0], in[3]) > kLargestTable)
    return no_match;

  Dims pixels;  // Of every window, one after another.
  Dims starts;  // Of each window in `pixels`.
  const std::vector<Dims> all_columns = windows(in[2], out[2], window[2], stride[2]);
  for (const Dims& rows : windows(in[1], out[1], window[1], stride[1])) {
    for (const Dims& columns : all_columns) {
      starts.push_back(std::ssize(pixels));
      for (int64_t i = 0; i < area; ++i) pixels.push_back(rows[i / window[2]] * in[2] + columns[i % window[2]]);
    }
  }
  const Value candidates =
      gather(reshape(x, {in[0], in[1] * in[2], in[3]}), integers(graph, pixels, {places, area}), 1);
  const Value best = make({Op::ARG_MAX, {{"output_type", DType::INT32}}}, {candidates, scalar(graph, 2, DType::INT32)});
  const Value pixel = gather(integers(graph, pixels), best + integers(graph, starts, {places, 1}), 0);
  Value index = pixel * in[3] + integers(graph, identity_permutation(in[3]));
  if (custom_flag(node, "include_batch_in_index")) {
    index = index + integers(graph, identity_permutation(in[0]), {in[0], 1, 1}) * (in[1] * in[2] * in[3]);
  }
  return std::vector{pooled, cast(reshape(index, pooled.shape()), node.output(1).dtype())};
}

}  // namespace

Rules custom_rules() {
  return {
      {.name = "fold_add_v2",
       .description = "Folds a CUSTOM AddV2 of constants",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::CUSTOM},
       .matcher = on_custom("AddV2", 2, fold_add)},
      {.name = "resolve_customop_add",
       .description = "CUSTOM AddV2 becomes ADD",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::CUSTOM},
       .matcher = on_custom("AddV2", 2, resolve_add)},
      {.name = "resolve_customop_batchmatmul",
       .description = "CUSTOM BatchMatMulV2 becomes BATCH_MATMUL",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::CUSTOM},
       .matcher = on_custom("BatchMatMulV2", 2, resolve_batch_matmul)},
      {.name = "resolve_customop_matmul",
       .description = "CUSTOM MatMul becomes FULLY_CONNECTED",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::CUSTOM},
       .matcher = on_custom("MatMul", 2, resolve_matmul)},
      {.name = "resolve_customop_max_pool_with_argmax",
       .description = "CUSTOM MaxPoolWithArgmax becomes MAX_POOL_2D and an ARG_MAX over each window",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::CUSTOM},
       .matcher = on_custom("MaxPoolWithArgmax", 1, resolve_max_pool_with_argmax)},
      {.name = "resolve_customop_splitv",
       .description = "CUSTOM SplitV becomes SPLIT_V",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::CUSTOM},
       .matcher = on_custom("SplitV", 3, resolve_split)},
      {.name = "resolve_former_customop",
       .description = "CUSTOM BroadcastTo becomes BROADCAST_TO",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::CUSTOM},
       .matcher = on_custom("BroadcastTo", 2, resolve_broadcast)},
  };
}

}  // namespace circlet::passes
