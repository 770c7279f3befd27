// The compiler and quantizer of ONE 1.31. Its importer takes the operators that enums.fbs marks, on these terms.
//
// ONE infers every shape anew, and writes its own. So a form whose shape it gets wrong counts as a defect, and so does
// an option that it drops.
#include <algorithm>

#include "custom/spell_out.h"
#include "ops/traits.h"
#include "targets/forms.h"
#include "targets/hazards.h"
#include "targets/target.h"

namespace circlet::targets {
namespace {

using enum Op;

constexpr Kinds kOneKinds = kCommon | kInt4 | kHybrid;
constexpr Kinds kAnyUint8 = kQUint8 | kUint8;
constexpr Kinds kNoInt8 = kFloat | kHalf | kAnyUint8 | kQInt16 | kInt16;

const Form kLosesOpenSizes{"with an open size, which it would take for 0 or 1", [](const Node& node) {
  constexpr Op kKeepsThem[] = {ADD,         MUL,     DIV,       PACK, STRIDED_SLICE, CONCATENATION,   SQUEEZE,
                               EXPAND_DIMS, RESHAPE, TRANSPOSE, PAD,  BATCH_MATMUL,  FULLY_CONNECTED, SOFTMAX,
                               SHAPE,       IF};
  if (!any_tensor(node, [](Value x) { return !x.type().is_fixed(); })) return false;
  if (any_tensor(node, [](Value x) { return !x.has_rank(); })) return true;
  if (node.op == GATHER) return node.input(1).rank() == 0;
  // Windows keep an open batch.
  const bool is_window = node.op == CONV_2D || node.op == DEPTHWISE_CONV_2D || node.options.has("filter_width") ||
                         node.options.has("align_corners");
  if (is_window) return !is_fixed(sizes_between(node.input(0).shape(), 1, 4));
  const bool is_unary = is_elementwise(node.op) && node.inputs().size() == 1;
  return !is_unary && !node.options.has("keep_dims") && !std::ranges::contains(kKeepsThem, node.op);
}};

const Form kHalfConstant{"on a float16 constant", [](const Node& node) {
  return any_tensor(node, [](Value x) { return x.tensor().data && x.dtype() == DType::FLOAT16; });
}};

const Form kComputedButFixed{"with computed operands, after which it loses fixed sizes", [](const Node& node) {
  return node.output().type().is_fixed() &&
         !std::all_of(node.inputs().begin() + 1, node.inputs().end(), [](Value x) { return !x || x.constant(); });
}};

const Form kComputedShrink{"that drops an axis at a computed place", [](const Node& node) {
  return kShrinks.holds(node) && (!node.input(1).constant() || !node.input(2).constant());
}};

const Form kFarNegativeAxis{"with an axis below -2", [](const Node& node) { return node.option("axis") < -2; }};

const Form kNoMultiplier{"with a wrong depth_multiplier", [](const Node& node) {
  return node.input(0).size(3) * node.option("depth_multiplier") != node.input(1).size(3);
}};

const Form kBroadcastsFirst{"that broadcasts its first operand",
                            [](const Node& node) { return node.input(0).shape() != node.output().shape(); }};

const Form kAsymmetricInputs{"with asymmetric_quantize_inputs",
                             [](const Node& node) { return node.option<bool>("asymmetric_quantize_inputs"); }};

const Form kOffset{"with an offset", [](const Node& node) { return node.option<bool>("offset"); }};

const Form kDiagonal{"with diagonal_recurrent_tensors",
                     [](const Node& node) { return node.option<bool>("diagonal_recurrent_tensors"); }};

const Form kHalfPixelMatters{"with half_pixel_centers, unless it enlarges by a whole factor", [](const Node& node) {
  const auto is_multiple = [&](int64_t axis) {
    return exact_div(node.output().size(axis), node.input(0).size(axis)).has_value();
  };
  return node.option<bool>("half_pixel_centers") &&
         (node.option<bool>("align_corners") || !is_multiple(1) || !is_multiple(2));
}};

const Form kUnreadResult{"with a result that nothing reads",
                         [](const Node& node) { return !std::ranges::all_of(node.outputs(), &Value::is_read); }};

std::vector<Kernel> one_table() {
  return {
      {.ops = {SIN, LOG}, .kinds = kFloat | kHalf},
      {.ops = {ELU}, .kinds = kFloat | kAnyUint8 | kQInt16 | kInt16},
      {.ops = {EXP, RSQRT}, .kinds = kNoInt8},
      {.ops = {ROUND}, .kinds = kFloat | kHalf | kIndices},
      {.ops = {SQUARE, SQUARED_DIFFERENCE, MAXIMUM, MINIMUM}, .kinds = kNoInt8 | kIndices},
      {.ops = {LESS}, .kinds = kOneKinds & ~kBool},
      {.ops = {WHERE}, .kinds = kBool},
      {.ops = {RANGE}, .kinds = kFloat | kInt32},
      {.ops = {ARG_MAX, ARG_MIN, MEAN, SUM, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, REDUCE_ANY, EXPAND_DIMS,
               RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR, TILE, TOPK_V2, ONE_HOT, SEGMENT_SUM},
       .constants = {1}},
      {.ops = {BATCH_TO_SPACE_ND, SPACE_TO_BATCH_ND, SPLIT_V}, .constants = {1, 2}},
      {.ops = {SPLIT}, .constants = {0}},
      {.ops = {MIRROR_PAD}, .constants = {1}, .takes_int64_indices = true},
      {.ops = {SLICE}, .constants = {1, 2}, .takes_int64_indices = true},
      {.ops = {SCATTER_ND}, .constants = {2}, .takes_int64_indices = true},
      {.ops = {GATHER_ND, CUMSUM, SPARSE_TO_DENSE, REVERSE_SEQUENCE}, .takes_int64_indices = true},
      {.ops = {PAD, PADV2}, .takes_int64_indices = true, .refuses = {kComputedButFixed}},
      {.ops = {RESHAPE}, .refuses = {kComputedButFixed}},
      {.ops = {STRIDED_SLICE}, .highest_rank = 5, .constants = {3}, .refuses = {kComputedShrink, kComputedButFixed}},
      {.ops = {TRANSPOSE}, .constants = {1}, .refuses = {kNegativeAxes}},
      {.ops = {GATHER}, .takes_int64_indices = true, .refuses = {kFarNegativeAxis}},
      {.ops = {CONV_2D}, .refuses = {kNoBiasSlot, kGrouped}},
      {.ops = {DEPTHWISE_CONV_2D}, .refuses = {kNoBiasSlot, kNoMultiplier}},
      {.ops = {FULLY_CONNECTED}, .refuses = {kNoBiasSlot, kFlattens}},
      {.ops = {BATCH_MATMUL}, .lowest_rank = 2},
      {.ops = {UNIDIRECTIONAL_SEQUENCE_LSTM}, .refuses = {kNot24Inputs}},
  };
}

std::vector<Defect> one_defects() {
  return {
      {.ops = {LOGICAL_AND, LOGICAL_OR}, .form = kBroadcastsFirst},
      {.ops = {GATHER}, .form = kBatchDims},
      {.ops = {FULLY_CONNECTED, BATCH_MATMUL}, .kinds = kHybrid, .form = kAsymmetricInputs},
      {.ops = {STRIDED_SLICE}, .form = kOffset},
      {.ops = {RESIZE_NEAREST_NEIGHBOR}, .form = kHalfPixelMatters},
      {.ops = {UNIDIRECTIONAL_SEQUENCE_LSTM}, .form = kDiagonal},
      {.ops = {NON_MAX_SUPPRESSION_V4, NON_MAX_SUPPRESSION_V5, UNIQUE}, .form = kUnreadResult},
  };
}

}  // namespace

const Target& one() {
  // It imports the bidirectional LSTM and the GRU, but can go no further with them.
  const auto imports = [](const Node& node) {
    // It passes a custom operator on, and only the detector's is one that its back ends know.
    if (can_spell_out(node)) return node.custom_code == "TFLite_Detection_PostProcess";
    return facts(node.op).one_imports && node.op != BIDIRECTIONAL_SEQUENCE_LSTM && node.op != GRU;
  };
  static const Backend kBackend{.name = "ONE's compiler",
                                .kernels = one_table(),
                                .takes_unlisted = imports,
                                .defects = one_defects(),
                                .hazards = {&kBranchWithoutArguments},
                                .tensor_kinds = kOneKinds,
                                .refuses = {kHalfConstant, kLosesOpenSizes, kEmpty}};
  static const Target kTarget{.name = "one",
                              .format = Format::Circle,
                              .runtime = &kBackend,
                              .input_kinds = kOneKinds,
                              .output_kinds = kOneKinds,
                              .narrowed = {DType::FLOAT64},
                              .needs_plain_weights = true,
                              .quantizes_as_one = true};
  return kTarget;
}

}  // namespace circlet::targets
