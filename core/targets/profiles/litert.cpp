// LiteRT 2.3: its own kernels, which run whatever XNNPACK leaves.
#include <algorithm>
#include <bit>

#include "ops/traits.h"
#include "targets/forms.h"
#include "targets/hazards.h"
#include "targets/target.h"

namespace circlet::targets {
namespace {

using enum Op;

// The custom operators that its own resolver registers.
bool is_registered_custom(const Node& node) {
  if (node.op != CUSTOM) return false;
  const auto is_readable = [](Value x) { return x && (x.dtype() == DType::FLOAT32 || kind_of(x.type()) == kQUint8); };
  if (node.custom_code == "TFLite_Detection_PostProcess")
    return std::ranges::all_of(node.inputs(), is_readable) && node.input(0).dtype() == node.input(2).dtype();
  return (node.custom_code == "AudioSpectrogram" || node.custom_code == "Mfcc") && kind_of(node) == kFloat;
}

const Form kInt16ToUint8{"from int16 to uint8", [](const Node& node) {
  return node.input(0).dtype() == DType::INT16 && node.output().dtype() == DType::UINT8;
}};

const Form kScatteredAxes{"along axes that are not neighbours", [](const Node& node) {
  Dims axes = node.input(1).integers().value_or(Dims());
  for (int64_t& axis : axes) axis = normalized_axis(axis, node.input(0).rank());
  return !axes.empty() && std::ranges::max(axes) - std::ranges::min(axes) >= std::ssize(axes);
}};

const Form kHalfWeights{"with float16 weights", [](const Node& node) {
  return layer_inputs(node.op) && node.input(1).dtype() == DType::FLOAT16 && kind_of(node) != kHalf;
}};

const Form kOddLength{"with a length that is no power of two", [](const Node& node) {
  const Dims lengths = node.input(1).integers().value_or(Dims());
  return !std::ranges::all_of(lengths,
                              [](int64_t length) { return std::has_single_bit(static_cast<uint64_t>(length)); });
}};

const Form kPlainStates{"whose states are no variable tensors",
                        [](const Node& node) { return !kVariable.holds(node); }};

const Form kHybridGroups{"with groups and one scale for all weights", [](const Node& node) {
  return kind_of(node) == kHybrid && kGrouped.holds(node) && kPerTensorWeights.holds(node);
}};

const Form kUnsignedChannels{"on uint8 with a scale for each channel",
                             [](const Node& node) { return kind_of(node) == kQUint8 && kPerChannel.holds(node); }};

const Form kSmallMatrix{"on blockwise weights with fewer than 4 rows or 32 columns", [](const Node& node) {
  return node.input(1).size(0).value() < 4 || node.input(1).size(1).value() < 32;
}};

// LiteRT reads a block_shape only from version 2.4 on.
const Form kNoBlockSize{"on blockwise weights without a block_size",
                        [](const Node& node) { return node.input(1).type().quantization->blocks->block_size == 0; }};

std::vector<Kernel> litert_table() {
  return {
      {.ops = {ABS}, .kinds = kFloat | kInt32 | kQInt8 | kQInt16},
      {.ops = {NEG}, .kinds = kFloat | kIndices | kQInt8},
      {.ops = {SIGN, ADD_N, POW, FLOOR_DIV}, .kinds = kFloat | kInt32},
      {.ops = {CEIL, FLOOR, ROUND, COS, SIN, SQUARE, ATAN2, FAKE_QUANT}, .kinds = kFloat},
      {.ops = {EXP, LOG, SQRT, RSQRT}, .kinds = kFloat | kQInt8 | kQInt16},
      {.ops = {ELU, RELU_0_TO_1, RELU_N1_TO_1}, .kinds = kFloat | kQInt8},
      {.ops = {HARD_SWISH, LOG_SOFTMAX, L2_NORMALIZATION}, .kinds = kFloat | kQuantized8},
      {.ops = {GELU, LEAKY_RELU, RELU, RELU6, PRELU}, .kinds = kFloat | kQuantized},
      {.ops = {LOGISTIC, TANH, SOFTMAX}, .kinds = kFloat | kHalf | kQuantized},
      {.ops = {ZEROS_LIKE, FLOOR_MOD, CUMSUM, RANGE}, .kinds = kFloat | kIndices},
      {.ops = {ADD, MUL}, .kinds = kFloat | kHalf | kIndices | kQuantized | kInt16},
      {.ops = {SUB}, .kinds = kFloat | kIndices | kQuantized},
      {.ops = {DIV}, .kinds = kFloat | kInt32 | kQuantized},
      {.ops = {MAXIMUM, MINIMUM}, .kinds = kFloat | kHalf | kIndices | kQuantized | kShortIntegers},
      {.ops = {SQUARED_DIFFERENCE}, .kinds = kFloat | kInt32 | kQInt8},
      {.ops = {EQUAL, NOT_EQUAL}, .kinds = kFloat | kHalf | kIndices | kQuantized | kInt16 | kBool},
      {.ops = {LESS, LESS_EQUAL, GREATER, GREATER_EQUAL}, .kinds = kFloat | kHalf | kIndices | kQuantized | kInt16},
      {.ops = {LOGICAL_AND, LOGICAL_OR, LOGICAL_NOT, REDUCE_ANY, REDUCE_ALL}, .kinds = kBool},
      {.ops = {BITWISE_XOR, RIGHT_SHIFT}, .kinds = kInt32 | kShortIntegers | kUint32},
      {.ops = {SELECT, SELECT_V2}, .kinds = kCommon},
      {.ops = {CAST}, .kinds = kCommon | kUint32 | kRare, .refuses = {kUint64Cast}},
      {.ops = {QUANTIZE}, .kinds = kFloat | kQuantized, .refuses = {kInt16ToUint8}},
      {.ops = {DEQUANTIZE}, .kinds = kQuantized | kHalf | kInt4},
      {.ops = {FULLY_CONNECTED},
       .kinds = kFloat | kQuantized | kHybrid,
       .refuses = {kUnsignedChannels, kFusedTanh, kShuffledWeights, kShiftedHybridWeights}},
      {.ops = {FULLY_CONNECTED}, .kinds = kBlockwise, .refuses = {kFusedTanh, kShuffledWeights, kSmallMatrix}},
      {.ops = {BATCH_MATMUL}, .kinds = kFloat | kQInt8 | kQInt16 | kHybrid, .lowest_rank = 2, .highest_rank = 5},
      {.ops = {CONV_2D},
       .kinds = kFloat | kQuantized | kHybrid,
       .refuses = {kNoBias, kUnsignedChannels, kHybridGroups, kAsymmetricWeights, kInt16Weights}},
      {.ops = {DEPTHWISE_CONV_2D},
       .kinds = kFloat | kQuantized | kHybrid,
       .refuses = {kNoBias, kUnsignedChannels, kInt16Weights}},
      {.ops = {TRANSPOSE_CONV}, .kinds = kFloat | kQuantized | kHybrid, .refuses = {kUnsignedChannels, kInt16Weights}},
      {.ops = {CONV_3D, CONV_3D_TRANSPOSE, L2_POOL_2D, LOCAL_RESPONSE_NORMALIZATION}, .kinds = kFloat},
      {.ops = {AVERAGE_POOL_2D, MAX_POOL_2D, RESIZE_BILINEAR}, .kinds = kFloat | kQuantized},
      {.ops = {RESIZE_NEAREST_NEIGHBOR}, .kinds = kFloat | kInt32 | kQuantized},
      {.ops = {MEAN, SUM, REDUCE_MAX, REDUCE_MIN}, .kinds = kFloat | kIndices | kQuantized, .refuses = {kInt64Indices}},
      {.ops = {REDUCE_PROD}, .kinds = kFloat | kIndices | kQInt8 | kQInt16, .refuses = {kInt64Indices}},
      {.ops = {ARG_MAX, ARG_MIN}, .kinds = kFloat | kInt32 | kBool | kQuantized8 | kInt8 | kUint8},
      {.ops = {TOPK_V2}, .kinds = kFloat | kIndices | kQuantized | kShortIntegers},
      {.ops = {RESHAPE, SQUEEZE, EXPAND_DIMS, SHAPE, RANK, BITCAST}},
      {.ops = {TRANSPOSE, SLICE, STRIDED_SLICE, TILE, BROADCAST_TO, MIRROR_PAD, GATHER, GATHER_ND},
       .kinds = kCommon,
       .highest_rank = 8},
      {.ops = {CONCATENATION}, .kinds = kCommon, .refuses = {kFused, kRescalesInt8}},
      {.ops = {PACK, SPLIT, SPLIT_V}, .kinds = kFloat | kIndices | kQuantized | kShortIntegers},
      {.ops = {UNPACK}, .kinds = kCommon & ~kInt64},
      {.ops = {PAD, PADV2}, .kinds = kCommon, .highest_rank = 5},
      {.ops = {REVERSE_V2}, .kinds = kCommon, .highest_rank = 8, .refuses = {kScatteredAxes}},
      {.ops = {DEPTH_TO_SPACE, SPACE_TO_DEPTH}, .kinds = kFloat | kIndices | kQuantized8 | kInt8 | kUint8},
      {.ops = {SPACE_TO_BATCH_ND, BATCH_TO_SPACE_ND}, .kinds = kFloat | kIndices | kQuantized},
      {.ops = {SCATTER_ND}, .kinds = kFloat | kIndices | kBool | kQInt8, .refuses = {kInt64Indices}},
      {.ops = {DYNAMIC_UPDATE_SLICE}, .kinds = kFloat | kIndices | kBool | kQInt8},
      {.ops = {FILL}, .kinds = kFloat | kIndices | kBool | kQInt8, .refuses = {kVectorValue}},
      {.ops = {ONE_HOT}, .kinds = kFloat | kIndices | kBool},
      {.ops = {RFFT2D}, .kinds = kFloat, .refuses = {kOddLength}},
      {.ops = {REAL, IMAG, COMPLEX_ABS}, .kinds = kComplex},
      {.ops = {UNIDIRECTIONAL_SEQUENCE_LSTM}, .refuses = {kPlainStates}},
      {.ops = {EMBEDDING_LOOKUP,
               WHERE,
               UNIQUE,
               NON_MAX_SUPPRESSION_V4,
               NON_MAX_SUPPRESSION_V5,
               SPARSE_TO_DENSE,
               SEGMENT_SUM,
               UNSORTED_SEGMENT_SUM,
               UNSORTED_SEGMENT_PROD,
               UNSORTED_SEGMENT_MAX,
               UNSORTED_SEGMENT_MIN,
               MATRIX_DIAG,
               MATRIX_SET_DIAG,
               REVERSE_SEQUENCE,
               BROADCAST_ARGS,
               BUCKETIZE,
               RNN,
               UNIDIRECTIONAL_SEQUENCE_RNN,
               SVDF,
               DENSIFY,
               IF,
               WHILE,
               CALL_ONCE,
               VAR_HANDLE,
               READ_VARIABLE,
               ASSIGN_VARIABLE,
               RANDOM_UNIFORM,
               RANDOM_STANDARD_NORMAL}},
  };
}

std::vector<Defect> litert_defects() {
  return {
      {.ops = {ADD, SUB, MUL, DIV, AVERAGE_POOL_2D, MAX_POOL_2D, L2_POOL_2D, CONV_2D, DEPTHWISE_CONV_2D,
               TRANSPOSE_CONV},
       .form = kFusedTanh},
      {.ops = {MAXIMUM, MINIMUM, RESHAPE, AVERAGE_POOL_2D, MAX_POOL_2D}, .kinds = kQuantized, .form = kChangesScale},
      {.ops = {CONCATENATION}, .kinds = kQInt16, .form = kChangesScale},
      {.ops = {PRELU}, .kinds = kQInt16},
      {.ops = {NEG, SCATTER_ND}, .kinds = kQInt8},
      {.ops = {ATAN2}, .form = kBroadcasts},
      {.ops = {DEPTHWISE_CONV_2D}, .kinds = kHybrid, .form = kPerTensorWeights},
      {.ops = {DEPTHWISE_CONV_2D, TRANSPOSE_CONV}, .kinds = kQInt8, .form = kAsymmetricWeights},
      {.ops = {CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV}, .kinds = kQInt16, .form = kInt32Bias},
      {.ops = {FULLY_CONNECTED, EMBEDDING_LOOKUP}, .kinds = kBlockwise, .form = kNoBlockSize, .crashes = true},
  };
}

}  // namespace

const Backend& litert_kernels() {
  static const Backend kBackend{.name = "LiteRT",
                                .kernels = litert_table(),
                                .takes_unlisted = is_registered_custom,
                                .defects = litert_defects(),
                                .hazards = {&kOverwrittenTensor, &kSwappedLoopVariables, &kLoopVariableThatStartsEmpty},
                                .takes_int64_indices = true,
                                .refuses = {kHalfWeights}};
  return kBackend;
}

const Target& litert() {
  static const Target kTarget{
      .name = "litert", .format = Format::Tflite, .runtime = &litert_kernels(), .accelerator = &xnnpack()};
  return kTarget;
}

}  // namespace circlet::targets
