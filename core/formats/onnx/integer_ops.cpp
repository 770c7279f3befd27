#include "formats/onnx/integer_ops.h"

#include <algorithm>
#include <cmath>

#include "builder/builder.h"
#include "ops/encoding.h"

namespace circlet::onnx {
namespace {

using Finder = std::function<Value(Value)>;

// The inputs whose elements an operator only picks from. `x` is a result of it.
std::vector<size_t> moved_inputs(const Node& node, Value x) {
  switch (node.op) {
    case Op::DEPTH_TO_SPACE:
    case Op::EXPAND_DIMS:
    case Op::GATHER:
    case Op::MAX_POOL_2D:
    case Op::MIRROR_PAD:
    case Op::RESHAPE:
    case Op::RESIZE_NEAREST_NEIGHBOR:
    case Op::SLICE:
    case Op::SPACE_TO_DEPTH:
    case Op::SPLIT_V:
    case Op::SQUEEZE:
    case Op::STRIDED_SLICE:
    case Op::TRANSPOSE:
      return {0};
    case Op::SPLIT:
      return {1};
    case Op::PADV2:
      return node.input(2).scalar() ? std::vector<size_t>{0} : std::vector<size_t>();
    case Op::PAD:  // A quantized PAD adds real zeros, and a plain one stored zeros.
      return is_float(x.dtype()) ? std::vector<size_t>{0} : std::vector<size_t>();
    case Op::CONCATENATION: {
      const Permutation all = identity_permutation(std::ssize(node.inputs()));
      return {all.begin(), all.end()};
    }
    default:
      return {};
  }
}

// A constant of real numbers, or of stored integers, in this encoding.
Value encoded_constant(Value constant, const Type& encoding) {
  const Array array = constant.constant()->load();
  return constant.graph().add_constant(is_float(array.dtype()) ? quantized(array, encoding) : array,
                                       encoding.quantization);
}

Value with_shape_of(Value result, Value original) {
  if (!result.constant()) result.tensor().type.shape = original.type().shape;
  return result;
}

Value replay(Value x, const Finder& source, int depth, int& budget) {
  if (const Value found = source(x)) return found;
  const Node* node = x.producer();
  if (!node || depth == 0 || --budget < 0 || node->activation() != Activation::NONE) return {};
  std::vector<Value> inputs = node->inputs();
  Value data;
  for (const size_t index : moved_inputs(*node, x)) {
    const Value moved = inputs[index] = replay(inputs[index], source, depth - 1, budget);
    if (!moved || (data && !same_encoding(data.type(), moved.type()))) return {};
    data = moved;
  }
  // Only a constant is moved when converting, and kernels know one scale.
  if (!data ||
      (data.type().is_per_axis() && node->op != Op::TRANSPOSE && node->op != Op::RESHAPE && node->op != Op::SLICE))
    return {};
  if (node->op == Op::PADV2) inputs[2] = encoded_constant(inputs[2], data.type());
  const auto which = std::ranges::find(node->outputs(), x) - node->outputs().begin();
  const Value result = add_node(x.graph(), *node, inputs)[which];
  return result.type().is_per_axis() && !result.constant() ? Value() : with_shape_of(result, x);
}

Value dequantized_from(Value real) {
  const Node* node = real.producer_if(Op::DEQUANTIZE);
  return node && node->input(0).type().is_quantized() ? node->input(0) : Value();
}

float scale_of(const Type& type) { return type.quantization->scales[0]; }

// The same real numbers in int8 or uint8, which differ by 128.
Type shifted(Type type, DType dtype) {
  if (type.dtype == dtype) return type;
  Quantization quantization = *type.quantization;
  for (int64_t& zero : quantization.zero_points) zero += dtype == DType::UINT8 ? 128 : -128;
  return {dtype, std::move(type.shape), std::make_shared<Quantization>(std::move(quantization))};
}

Value requantized(Value x, const Type& encoding) {
  if (same_encoding(x.type(), encoding)) return x;
  return make(Op::QUANTIZE, {x}, encoding);
}

Value in_dtype(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const Type encoding = shifted(x.type(), dtype);
  if (const Constant* data = x.constant()) {
    const Array shift = Array::of<float>({dtype == DType::UINT8 ? 128.0F : -128.0F});
    return x.graph().add_constant(data->scaled(0, Array::of<float>({1}), shift).cast(dtype), encoding.quantization);
  }
  const Node* quantize = x.producer_if(Op::QUANTIZE);
  return requantized(quantize ? quantize->input(0) : x, encoding);
}

// The quantized value that `real` is made from, with one scale and in this type.
Value operand(Value real, DType dtype) {
  if (const std::optional<double> number = real.scalar(); number && std::isfinite(*number)) {
    const float scale = *number == 0 ? 1 : static_cast<float>(std::abs(*number) / INT8_MAX);
    return encoded_constant(real, shifted({DType::INT8, {}, quantization_of({scale}, {0})}, dtype));
  }
  return replay_moves(real, [=](Value x) {
    const Value stored = dequantized_from(x);
    return stored && !stored.type().is_per_axis() ? in_dtype(stored, dtype) : Value();
  });
}

// int8 kernels take symmetric weights, with a scale for each output. uint8 ones take any zero point, and one scale.
std::optional<DType> kernel_dtype(const Type& weights, int64_t output_axis) {
  const std::vector<int64_t> zeros = shifted(weights, DType::INT8).quantization->zero_points;
  const bool is_symmetric = std::ranges::count(zeros, 0) == std::ssize(zeros);
  if (!weights.is_per_axis()) return is_symmetric ? weights.dtype : DType::UINT8;
  return is_symmetric && weights.quantization->axis == output_axis ? std::optional(DType::INT8) : std::nullopt;
}

// In units of the products that it is added to. Empty if it is no constant, or does not fit.
Value integer_bias(Value bias, const Type& input, const Type& weights) {
  const Value stored = bias.constant() ? bias : replay_moves(bias, dequantized_from);
  if (!stored.constant() || !stored.constant()->is_available()) return {};
  std::vector<float> scales = weights.quantization->scales;
  for (float& scale : scales) scale *= scale_of(input);
  std::vector<int32_t> units;
  for (const double real : dequantized(*stored.constant(), stored.type()).to_vector<double>()) {
    const double count = std::nearbyint(real / scales[units.size() % scales.size()]);
    if (!(std::abs(count) < INT32_MAX)) return {};
    units.push_back(static_cast<int32_t>(count));
  }
  return bias.graph().add_constant(Array::of(units), quantization_of(scales, Dims(scales.size())));
}

// A convolution or a FULLY_CONNECTED. The weights are its second input, and the bias its last.
Value weighted_sum(const Node& node, size_t data_index, int64_t output_axis, const Type& encoding) {
  std::vector<Value> inputs = node.inputs();
  const Value weights = replay_moves(inputs[1], dequantized_from);
  const std::optional<DType> dtype = weights.constant() ? kernel_dtype(weights.type(), output_axis) : std::nullopt;
  const Value x = dtype ? operand(inputs[data_index], *dtype) : Value();
  if (!x) return {};
  inputs[data_index] = x;
  inputs[1] = in_dtype(weights, *dtype);
  if (Value& bias = inputs.back(); bias) {
    bias = integer_bias(bias, x.type(), weights.type());
    if (!bias) return {};
  }
  return make(node, inputs, shifted(encoding, *dtype));
}

// An operator whose float inputs are all quantized alike, and whose kernel rescales the result.
Value rescaling(const Node& node, const Type& encoding) {
  // Beyond this ratio of scales, the kernels' fixed-point multipliers overflow.
  constexpr float kWidestRatio = 1 << 16;
  std::vector<Value> inputs = node.inputs();
  for (Value& input : inputs) {
    if (!is_float(input.dtype())) continue;
    input = operand(input, encoding.dtype);
    if (!input || scale_of(input.type()) > scale_of(encoding) * kWidestRatio) return {};
  }
  const bool keeps_scale = node.op == Op::AVERAGE_POOL_2D;
  return keeps_scale && !same_encoding(inputs[0].type(), encoding) ? Value() : make(node, inputs, encoding);
}

bool is_encoding(const Type& type, float scale, int64_t int8_zero) {
  return same_encoding(shifted(type, DType::INT8), {DType::INT8, {}, quantization_of({scale}, {int8_zero})});
}

// In `encoding`, or in that shifted to the other 8-bit type.
Value integer_operator(const Node& node, const Type& encoding) {
  switch (node.op) {
    case Op::CONV_2D:
    case Op::FULLY_CONNECTED:
      return weighted_sum(node, 0, 0, encoding);
    case Op::DEPTHWISE_CONV_2D:
      return weighted_sum(node, 0, 3, encoding);
    case Op::TRANSPOSE_CONV:
      return weighted_sum(node, 2, 0, encoding);
    case Op::BATCH_MATMUL:
      return rescaling(node, shifted(encoding, DType::INT8));
    case Op::ADD:
    case Op::AVERAGE_POOL_2D:
    case Op::LEAKY_RELU:
    case Op::MEAN:
    case Op::MUL:
    case Op::PRELU:
    case Op::SUB:
      return rescaling(node, encoding);
    case Op::LOGISTIC:
    case Op::SOFTMAX:
      return is_encoding(encoding, 1.0F / 256, INT8_MIN) ? rescaling(node, encoding) : Value();
    case Op::TANH:
      return is_encoding(encoding, 1.0F / 128, 0) ? rescaling(node, encoding) : Value();
    default:
      return {};
  }
}

Value computed(Value real, const Type& encoding, bool may_clamp) {
  return replay_moves(real, [&](Value x) -> Value {
    const Node* node = x.producer();
    if (!node) return {};
    if (const Value stored = dequantized_from(x))
      return stored.type().is_per_axis() ? Value() : requantized(stored, encoding);
    // Clamping and quantizing may be done in either order.
    if (may_clamp && (node->op == Op::RELU || node->op == Op::RELU6)) {
      const Value unclamped = computed(node->input(0), encoding, false);
      const bool saturates =
          node->op == Op::RELU && encoding.quantization->zero_points[0] == stored_range(encoding.dtype).low;
      return unclamped && !saturates ? make(node->op, {unclamped}, encoding) : unclamped;
    }
    const Value result = integer_operator(*node, encoding);
    return result ? requantized(with_shape_of(result, x), encoding) : result;
  });
}

}  // namespace

Value replay_moves(Value x, const Finder& source) {
  constexpr int kLongestChain = 12;
  int budget = 256;
  try {
    return replay(x, source, kLongestChain, budget);
  } catch (const Unsupported&) {  // A move would mix up channels that have scales of their own.
    return {};
  }
}

Value computed_in_8_bits(Value real, const Type& encoding) { return computed(real, encoding, true); }

Value dequantize_at_run_time(Value stored) {
  Graph& graph = stored.graph();
  const bool folds = std::exchange(graph.folds_eagerly, false);
  const Value real = make(Op::DEQUANTIZE, {stored}, {DType::FLOAT32});
  graph.folds_eagerly = folds;
  return real;
}

void rearrange_stored_weights(Graph& graph) {
  for (size_t id = 0, count = graph.all_nodes().size(); id < count; ++id) {
    const Node& node = graph.all_nodes()[id];
    // A vector is a bias or a normalization's parameter, and more is gained by folding it into others.
    const Value stored = node.op == Op::DEQUANTIZE && !node.is_erased() ? node.input(0) : Value();
    if (stored.constant() && stored.rank() == 1) {
      graph.redirect(node.output(), graph.add_constant(dequantized(*stored.constant(), stored.type())));
    }
    if (node.is_erased() || node.outputs().size() != 1 || !dequantized_from(node.input(0)).constant()) continue;
    graph.build_at(node.origins, node.position);
    if (const Value moved = replay_moves(node.output(), dequantized_from)) {
      graph.redirect(node.output(), dequantize_at_run_time(moved));
    }
  }
}

}  // namespace circlet::onnx
