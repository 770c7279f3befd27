// Constant folding. There is one folder, the evaluator; ONE's flags only say which operators it may take.
#include <algorithm>

#include "ops/ops.h"
#include "passes/constant_chains.h"
#include "passes/match.h"

namespace circlet::passes {
namespace {

std::vector<Type> result_types(const Node& node) {
  std::vector<Type> types;
  for (const Value result : node.outputs()) types.push_back(result.type());
  return types;
}

bool reads_only_constants(const Node& node) {
  return std::ranges::all_of(node.inputs(), [](Value x) { return !x || x.tensor().data.has_value(); });
}

Rewrite fold_at_any_size(const Node& node) {
  if (!reads_only_constants(node)) return no_match;
  const std::vector<Type> types = result_types(node);
  if (!std::ranges::all_of(types, &Type::is_fixed)) return no_match;
  const auto constants = fold(node, node.inputs(), types);
  if (!constants) return no_match;
  std::vector<Value> values;
  for (size_t i = 0; i < types.size(); ++i)
    values.push_back(node.graph().add_constant((*constants)[i], types[i].quantization));
  return values;
}

// Whether the result would be a second copy of weights that other nodes go on reading. A reshape shares their bytes.
bool duplicates_weights(const Node& node) {
  const auto stays = [&](Value input) {
    return input.constant() && !can_replace(input) &&
           element_count(to_dims(node.output().shape())) >= input.constant()->count();
  };
  return !is_reshaping(&node) && std::ranges::any_of(node.inputs(), stays);
}

// Shape arithmetic has been done by inference already, even where an operand is no constant.
Rewrite fold_node(const Node& node) {
  if (!node.subgraphs.empty()) return no_match;
  const auto is_settled = [](Value result) {
    return result.elements() && is_fixed(*result.elements()) && result.type().is_fixed();
  };
  if (std::ranges::all_of(node.outputs(), is_settled)) {
    std::vector<Value> values;
    for (const Value result : node.outputs()) {
      values.push_back(integers(node.graph(), to_dims(*result.elements()), to_dims(result.shape()), result.dtype()));
    }
    return values;
  }
  if (!reads_only_constants(node) || !is_worth_folding(node.inputs(), result_types(node))) return no_match;
  return duplicates_weights(node) ? no_match : fold_at_any_size(node);
}

// The flags that fold one operator each.
struct SingleFold {
  Op op;
  std::string_view flag;
};
constexpr SingleFold kSingleFolds[] = {
    {Op::CAST, "fold_cast"},
    {Op::CUSTOM, "fold_add_v2"},
    {Op::DENSIFY, "fold_densify"},
    {Op::DEPTHWISE_CONV_2D, "fold_dwconv"},
    {Op::DEQUANTIZE, "fold_dequantize"},
    {Op::FULLY_CONNECTED, "fold_fully_connected"},
    {Op::GATHER, "fold_gather"},
    {Op::MUL, "fold_mul"},
    {Op::RESHAPE, "fold_reshape"},
    {Op::SHAPE, "fold_shape"},
    {Op::SPARSE_TO_DENSE, "fold_sparse_to_dense"},
    {Op::SQUEEZE, "fold_squeeze"},
    {Op::TRANSPOSE, "fold_transpose"},
};

// Any operator whose own flag is not switched off.
Matcher fold_any_node(const Setup& setup) {
  std::vector<Op> spared;
  for (const auto& [op, flag] : kSingleFolds) {
    if (setup.request.switches_off(flag)) spared.push_back(op);
  }
  return [spared](const Node& node) {
    // Quantized and sparse weights have rules of their own. A vector is folded all the same: it is small, and a batch
    // norm can fuse only once its parameters are constants.
    const bool unpacks_weights = (node.op == Op::DEQUANTIZE || node.op == Op::DENSIFY) && node.output().rank() > 1;
    return unpacks_weights || std::ranges::contains(spared, node.op) ? no_match : fold_node(node);
  };
}

// DEQUANTIZE(GATHER(table, i)) -> GATHER(DEQUANTIZE(table), i)
Rewrite fold_dequantized_table(const Node& node) {
  const Node* lookup = only_made_by(node.input(0), Op::GATHER);
  if (!lookup || !lookup->input(0).constant() || !same_encoding(lookup->input(0).type(), node.input(0).type())) {
    return no_match;
  }
  const Rewrite table = fold_at_any_size(*add_node(node.graph(), Op::DEQUANTIZE, {lookup->input(0)})[0].producer());
  return table.values.empty() ? no_match : make(*lookup, {table.values[0], lookup->input(1)});
}

// Unpacking weights makes the file larger. It is done when asked for, as ONE's O1 does, and otherwise only where the
// target cannot do without.
Matcher unpack_weights(const Setup& setup, std::string_view name) {
  const RuleRequest& request = setup.request;
  const bool asked = request.switches_on(name) || (request.level == 1 && setup.source != Format::Onnx);
  return [asked, is_needed = request.target.needs_plain_weights](const Node& node) -> Rewrite {
    if (!asked && (!is_needed || node.input(0).type().is_quantized())) return no_match;
    const Rewrite constant = fold_at_any_size(node);
    return constant.values.empty() && node.op == Op::DEQUANTIZE ? fold_dequantized_table(node) : constant;
  };
}

// How many of the sizes are unknown. No list at all counts as more than any.
int64_t unknowns(const std::optional<Shape>& sizes) {
  return sizes ? std::ranges::count_if(*sizes, [](const Size& size) { return !size.is_known(); }) : INT32_MAX;
}

// Once an operand has been folded, inference may find sizes, or elements of a shape, that it could not before.
Rewrite refine_shapes(const Node& node) {
  const auto is_open = [](Value result) {
    return unknowns(result.type().shape) > 0 || (is_integer(result.dtype()) && unknowns(result.tensor().elements) > 0);
  };
  if (!node.subgraphs.empty() || std::ranges::none_of(node.outputs(), is_open)) return no_match;
  std::vector<Type> declared = result_types(node);
  for (Type& type : declared) type.shape.reset();
  Conditions conditions;
  const std::vector<Inferred> inferred = infer(node, node.inputs(), declared, conditions);
  for (size_t i = 0; i < declared.size(); ++i) {
    const Tensor& old = node.output(i).tensor();
    if (unknowns(inferred.at(i).type.shape) < unknowns(old.type().shape) ||
        unknowns(inferred[i].elements) < unknowns(old.elements)) {
      return remake(node, node.inputs());
    }
  }
  return no_match;
}

// A target that is computed at run time, but has one open size at most, becomes a constant with a -1.
Rewrite fold_reshape_target(const Node& node) {
  if (!is_reshaping(&node) || !node.input(1) || node.input(1).constant() || !is_known(node.output().shape()))
    return no_match;
  return plain_reshape(node.input(0), node.output().shape());
}

}  // namespace

Rules folding_rules(const Setup& setup) {
  return {
      {.name = "fold_cast",
       .description = "Folds a CAST of a constant",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::CAST},
       .matcher = fold_node},
      {.name = "fold_dwconv",
       .description = "Folds a DEPTHWISE_CONV_2D of constants",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::DEPTHWISE_CONV_2D},
       .matcher = fold_node},
      {.name = "fold_fully_connected",
       .description = "Folds a FULLY_CONNECTED of constants",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::FULLY_CONNECTED},
       .matcher = fold_node},
      {.name = "fold_gather",
       .description = "Folds a GATHER of constants",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::GATHER},
       .matcher = fold_node},
      {.name = "fold_mul",
       .description = "Folds a MUL of constants",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::MUL},
       .matcher = fold_node},
      {.name = "fold_reshape",
       .description = "Folds a RESHAPE of a constant",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::RESHAPE},
       .matcher = fold_node},
      {.name = "fold_shape",
       .description = "Folds the SHAPE of a tensor whose sizes are fixed",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SHAPE},
       .matcher = fold_node},
      {.name = "fold_sparse_to_dense",
       .description = "Folds a SPARSE_TO_DENSE of constants",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SPARSE_TO_DENSE},
       .matcher = fold_node},
      {.name = "fold_squeeze",
       .description = "Folds a SQUEEZE of a constant",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SQUEEZE},
       .matcher = fold_node},
      {.name = "fold_transpose",
       .description = "Folds a TRANSPOSE of a constant",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::TRANSPOSE},
       .matcher = fold_node},
      {.name = "fold_densify",
       .description = "Stores sparse weights dense",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::DENSIFY},
       .matcher = unpack_weights(setup, "fold_densify")},
      {.name = "fold_dequantize",
       .description = "Stores weights that a DEQUANTIZE reads as float32",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::DEQUANTIZE},
       .matcher = unpack_weights(setup, "fold_dequantize")},
      {.name = "fold_constants",
       .description = "Folds any operator on constants or fixed sizes, unless the file would grow",
       .level = 2,
       .stage = Stage::Recognize,
       .matcher = fold_any_node(setup)},
      {.name = kChainRule,
       .description = "Folds what follows from small constants alone, if the file grows by 5% at most",
       .level = 2},
      {.name = "fold_reshape_target",
       .description = "Gives a RESHAPE with one open size a constant target",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::RESHAPE},
       .matcher = fold_reshape_target,
       .overlaps = {"remove_redundant_reshape"}},
      {.name = "refine_shapes",
       .description = "Infers sizes again that were unknown until an operand was folded",
       .level = 1,
       .stage = Stage::Recognize,
       .matcher = refine_shapes},
  };
}

}  // namespace circlet::passes
