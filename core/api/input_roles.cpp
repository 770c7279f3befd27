#include "api/input_roles.h"

#include <map>

#include "support/text.h"

namespace circlet {
namespace {

struct Roles {
  std::string_view operators, roles;
};

// Where ONNX's own names are single letters, words stand for them.
constexpr Roles kRoles[] = {
    {"Conv ConvTranspose CONV_2D CONV_3D DEPTHWISE_CONV_2D FULLY_CONNECTED", "input weights bias"},
    {"TRANSPOSE_CONV CONV_3D_TRANSPOSE", "output_shape weights input bias"},
    {"DeformConv", "input weights offset bias mask"},
    {"ConvInteger", "input weights input_zero_point weights_zero_point"},
    {"QLinearConv",
     "input input_scale input_zero_point weights weights_scale weights_zero_point output_scale "
     "output_zero_point bias"},
    {"Gemm", "left right bias"},
    {"MatMulInteger", "left right left_zero_point right_zero_point"},
    {"QLinearMatMul",
     "left left_scale left_zero_point right right_scale right_zero_point output_scale "
     "output_zero_point"},
    {"com.microsoft.MatMulNBits", "input weights scales zero_points group_indices bias"},
    {"MatMul Sub Less LessOrEqual Greater GreaterOrEqual BATCH_MATMUL SUB LESS LESS_EQUAL GREATER GREATER_EQUAL",
     "left right"},
    {"Div Mod DIV FLOOR_DIV FLOOR_MOD", "dividend divisor"},
    {"Pow POW", "base exponent"},
    {"BitShift RIGHT_SHIFT", "input shift"},
    {"QuantizeLinear DequantizeLinear", "input scale zero_point"},
    {"BatchNormalization", "input scale bias mean variance"},
    {"GroupNormalization InstanceNormalization LayerNormalization RMSNormalization INSTANCE_NORM RMS_NORM",
     "input scale bias"},
    {"PRelu PRELU", "input slope"},
    {"Clip", "input min max"},
    {"Dropout", "input ratio training_mode"},
    {"Where SELECT SELECT_V2", "condition if_true if_false"},
    {"If IF", "condition"},
    {"Loop", "trip_count condition"},
    {"RNN GRU LSTM", "input weights recurrent_weights bias sequence_lens initial_h initial_c peepholes"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM",
     "input input_to_input input_to_forget input_to_cell input_to_output recurrent_to_input recurrent_to_forget "
     "recurrent_to_cell recurrent_to_output cell_to_input cell_to_forget cell_to_output input_bias forget_bias "
     "cell_bias output_bias projection_weights projection_bias output_state cell_state input_norm forget_norm "
     "cell_norm output_norm"},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", "input weights recurrent_weights bias state"},
    {"SVDF", "input feature_weights time_weights bias state"},
    {"Attention", "query key value attn_mask past_key past_value nonpad_kv_seqlen"},
    {"RotaryEmbedding", "input cos_cache sin_cache position_ids"},
    {"Reshape Expand CenterCropPad RESHAPE BROADCAST_TO", "input shape"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare Squeeze Unsqueeze MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL REVERSE_V2",
     "input axes"},
    {"CumSum CUMSUM ARG_MAX ARG_MIN EXPAND_DIMS", "input axis"},
    {"TRANSPOSE", "input permutation"},
    {"Slice", "input starts ends axes steps"},
    {"SLICE", "input begin size"},
    {"STRIDED_SLICE", "input begin end strides"},
    {"Split SplitToSequence SPLIT_V", "input sizes axis"},
    {"SPLIT", "axis input"},
    {"Pad PAD PADV2 MIRROR_PAD", "input pads value axes"},
    {"Tile TILE", "input repeats"},
    {"Gather GatherElements GatherND GATHER GATHER_ND", "data indices"},
    {"EMBEDDING_LOOKUP", "indices table"},
    {"Scatter ScatterElements ScatterND", "data indices updates"},
    {"SCATTER_ND", "indices updates shape"},
    {"DYNAMIC_UPDATE_SLICE", "data update starts"},
    {"TensorScatter", "past_cache update write_indices"},
    {"Compress", "input condition"},
    {"OneHot", "indices depth values"},
    {"ONE_HOT", "indices depth on_value off_value"},
    {"Range RANGE", "start limit delta"},
    {"FILL", "shape value"},
    {"TopK Trilu TOPK_V2", "input k"},
    {"Resize", "input roi scales sizes"},
    {"Upsample", "input scales"},
    {"RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", "input size"},
    {"SPACE_TO_BATCH_ND", "input block_shape pads"},
    {"BATCH_TO_SPACE_ND", "input block_shape crops"},
    {"GridSample", "input grid"},
    {"AffineGrid", "theta size"},
    {"RoiAlign", "input rois batch_indices"},
    {"MaxUnpool", "input indices output_shape"},
    {"Col2Im", "input image_shape block_shape"},
    {"NonMaxSuppression NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5",
     "boxes scores max_output_boxes iou_threshold score_threshold soft_nms_sigma"},
    {"ReverseSequence REVERSE_SEQUENCE", "input sequence_lens"},
    {"CastLike", "input target_type"},
    {"DFT RFFT2D", "input length axis"},
    {"STFT", "signal frame_step window frame_length"},
    {"SequenceAt SequenceErase", "sequence position"},
    {"SequenceInsert", "sequence tensor position"},
};

}  // namespace

std::vector<std::string> input_roles(std::string_view op, size_t count, bool is_onnx) {
  static const std::map<std::string_view, std::string_view> kByOperator = [] {
    std::map<std::string_view, std::string_view> by_operator;
    for (const auto& [operators, roles] : kRoles) {
      for (const std::string_view name : split_text(operators, ' ')) by_operator[name] = roles;
    }
    return by_operator;
  }();
  // Circle's recurrent layers have the names of ONNX's, but other inputs.
  if (!is_onnx && (op == "RNN" || op == "GRU" || op == "LSTM")) return {};
  // Opset 10's Resize has no region.
  const auto entry = kByOperator.find(op == "Resize" && count == 2 ? "Upsample" : op);
  if (entry == kByOperator.end()) return {};
  std::vector<std::string> roles;
  for (const std::string_view role : split_text(entry->second, ' ')) {
    if (roles.size() < count) roles.emplace_back(role);
  }
  return roles;
}

}  // namespace circlet
