#include "kernels/cast.h"
#include "ops/custom_options.h"
#include "ops/elementwise.h"
#include "ops/encoding.h"

namespace circlet::ops {

void broadcast_shape(Inference& op) {
  for (size_t i = 1; i < std::max<size_t>(op.inputs.size(), 2); ++i) op.expect_same_dtype(0, i);
  Shape shape = op.shape();
  for (const Value other : op.inputs.subspan(1)) shape = op.conditions.broadcast(shape, other.shape());
  op.set_shape(shape);
}

namespace {

void comparison_shape(Inference& op) {
  op.set_dtype(DType::BOOL);
  broadcast_shape(op);
}

void add_n_shape(Inference& op) {
  if (op.inputs.size() == 1)
    same_as_input(op);
  else
    broadcast_shape(op);
}

void select_v2_shape(Inference& op) {
  op.expect_same_dtype(1, 2);
  op.set_shape(op.conditions.broadcast(op.conditions.broadcast(op.shape(0), op.shape(1)), op.shape(2)));
}

// The condition is a scalar, picks whole rows, or has the shape of the values.
void select_shape(Inference& op) {
  op.expect_same_dtype(1, 2);
  const Shape shape = op.same_shape(op.shape(1), op.shape(2));
  op.set_shape(shape);
  const Shape& condition = op.shape(0);
  if (condition.size() == 1 && !shape.empty())
    op.conditions.equal(condition[0], shape[0], "the length of the condition and axis 0");
  else if (product(condition) != 1 || product(shape) != 1)
    op.set_shape(condition.empty() ? shape : op.same_shape(condition, shape));
}

bool selects_elements(const Node& node) {
  const Value condition = node.input(0);
  return condition.has_rank() && (condition.rank() != 1 || condition.type().shape == node.output().type().shape);
}

void cast_shape(Inference& op) {
  op.set_dtype(op.option<DType>("out_data_type"));
  same_as_input(op);
}

Constants cast(const Evaluation& op) {
  if (!can_cast(op.input().dtype(), op.results[0].dtype)) return {};
  return op.constant().cast(op.results[0].dtype);
}

void real_result_shape(Inference& op) {
  op.set_dtype(op.input().dtype() == DType::COMPLEX128 ? DType::FLOAT64 : DType::FLOAT32);
  same_as_input(op);
}

Constants dequantize(const Evaluation& op) {
  return dequantized(op.constant(), op.input().type()).cast(op.results[0].dtype);
}

// A wider element becomes a last axis of narrower ones, and the other way round.
void bitcast_shape(Inference& op) {
  const auto from = static_cast<int64_t>(byte_width(op.input().dtype()));
  const auto to = op.declared.empty() ? from : static_cast<int64_t>(byte_width(op.declared[0].dtype));
  if (from == 0 || to == 0) unsupported("it reinterprets elements that are not whole bytes");
  Shape shape = op.shape_from_rank(0, from < to ? 1 : 0);
  if (from > to) shape.emplace_back(from / to);
  if (from < to) {
    op.conditions.equal(shape.back(), to / from, "the last axis and the ratio of the element sizes");
    shape.pop_back();
  }
  op.set_shape(shape);
}

void reduce_shape(Inference& op) {
  const Shape& input = op.shape();
  const bool keeps = op.option<bool>("keep_dims");
  if (keeps) op.set_shape(unknown_shape(std::ssize(input)));
  if (input.empty()) return op.set_shape({});
  const std::vector<bool> reduced = op.named_axes(1, std::ssize(input));
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (!reduced[axis] || keeps) shape.push_back(reduced[axis] ? 1 : input[axis]);
  }
  op.set_shape(shape);
}

// The input's sizes, with 1 along the reduced axes.
Dims kept_dims(const Evaluation& op) {
  Dims dims = op.dims();
  if (dims.empty()) return dims;
  for (const int64_t axis : op.integers(1)) dims[normalized_axis(axis, std::ssize(dims))] = 1;
  return dims;
}

std::optional<Shape> reduced_elements(const Evaluation& op) {
  const Shape* input = is_float_constant(op.input()) ? nullptr : op.input().elements();
  if (!input || input->empty() || !op.input(1).integers()) return std::nullopt;
  const Dims targets = broadcast_indices(kept_dims(op), op.dims());
  const Op code = op.operation.op;
  Shape elements;
  for (size_t i = 0; i < targets.size(); ++i) {
    const Size& next = (*input)[i];
    if (targets[i] == std::ssize(elements)) {
      elements.push_back(next);
      continue;
    }
    Size& total = elements[targets[i]];
    total = code == Op::SUM                                    ? total + next
            : code == Op::REDUCE_PROD                          ? total * next
            : code == Op::REDUCE_MAX || code == Op::REDUCE_ANY ? max(total, next)
                                                               : min(total, next);
  }
  return is_known(elements) || !is_known(*input) ? std::optional(elements) : std::nullopt;
}

void arg_shape(Inference& op) {
  op.set_dtype(index_dtype(op.option<DType>("output_type")));
  Shape shape = op.shape_from_rank(0, 1);
  op.set_shape(unknown_shape(std::ssize(shape) - 1));
  const int64_t axis = normalized_axis(op.integer(1), std::ssize(shape));
  shape.erase(shape.begin() + axis);
  op.set_shape(shape);
}

void top_k_shape(Inference& op) {
  op.set_count(2);
  op.set_dtype(DType::INT32, 1);
  Shape shape = op.shape_from_rank(0, 1);
  const Size k = op.sizes(1, 1)[0];
  op.conditions.at_least(shape.back(), k, "the axis that it takes the k largest of");
  shape.back() = k;
  op.set_shape(shape, 0);
  op.set_shape(shape, 1);
}

void where_shape(Inference& op) {
  op.set_dtype(DType::INT64);
  op.results[0].varies = true;
  op.set_shape({Size::unknown(), op.input().has_rank() ? Size(op.input().rank()) : Size::unknown()});
}

void unique_shape(Inference& op) {
  op.set_count(2);
  op.results[0].varies = true;
  op.set_dtype(index_dtype(op.option<DType>("idx_out_type")), 1);
  op.set_shape({Size::unknown()}, 0);
  op.set_shape(op.shape(0, 1), 1);
}

// The indices, for V5 their scores, and how many of them count. The lists are padded to the given length.
void suppression_shape(Inference& op) {
  const bool soft = op.operation.op == Op::NON_MAX_SUPPRESSION_V5;
  const Shape boxes = op.shape(0, 2);
  op.conditions.equal(boxes[1], 4, "the number of coordinates of a box");
  op.conditions.equal(boxes[0], op.shape(1, 1)[0], "the number of boxes and of scores");
  op.set_dtype(DType::INT32);
  op.set_shape(op.sizes(2, 1));
  op.results[0].varies = true;
  op.set_count(soft ? 3 : 2);
  if (soft) op.set_dtype(DType::FLOAT32, 1);
  op.set_shape({}, op.results.size() - 1);
}

// A filter's movement along one axis.
struct Slide {
  Size taps;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding padding = Padding::VALID;

  Size reach() const { return (taps - 1) * dilation + 1; }
  Size steps(const Size& size, Conditions& conditions, Subject subject) const;
};

Size Slide::steps(const Size& size, Conditions& conditions, Subject subject) const {
  if (padding != Padding::SAME && padding != Padding::VALID) fail("its padding is neither SAME nor VALID");
  conditions.at_least(taps, 1, "the size of the filter");
  if (padding == Padding::SAME) return ceil_div(size, stride);
  conditions.at_least(size, reach(), subject);
  return floor_div(size - reach(), stride) + 1;
}

// `axis` is 'd', 'h' or 'w'.
Slide slide_of(const Call& op, char axis, const Size& taps) {
  const std::string dilation = cat("dilation_", axis, "_factor");
  return {taps, op.positive_option(cat("stride_", axis)),
          op.operation.options.has(dilation) ? op.positive_option(dilation) : 1, op.option<Padding>("padding")};
}

// The slides along the axes between batch and channels.
std::vector<Slide> slides_of(const Call& op, std::span<const Size> taps) {
  std::vector<Slide> slides;
  for (size_t i = 0; i < taps.size(); ++i) slides.push_back(slide_of(op, "dhw"[3 - taps.size() + i], taps[i]));
  return slides;
}

// The shape of [batch, ..., channels] after the slides.
Shape slid_shape(Shape shape, std::span<const Slide> slides, Conditions& conditions) {
  constexpr const char* kSubjects[] = {"the depth that the window slides over",
                                       "the height that the window slides over",
                                       "the width that the window slides over"};
  for (size_t i = 0; i < slides.size(); ++i) {
    shape[i + 1] = slides[i].steps(shape[i + 1], conditions, kSubjects[3 - slides.size() + i]);
  }
  return shape;
}

void set_conv_result(Inference& op, Shape shape, const Size& channels, size_t bias) {
  op.expect_count(bias, channels, "the length of the bias and the number of output channels");
  shape.back() = channels;
  op.set_shape(std::move(shape));
}

// A filter with fewer input channels than the input makes groups.
void conv_shape(Inference& op) {
  const Shape x = op.shape(0, 4);
  const Shape filter = op.shape(1, 4);
  const bool fixed = x[3].is_constant() && filter[3].is_constant() && filter[3] != 0;
  const Size groups = fixed && floor_mod(x[3], filter[3]) == 0 ? max(floor_div(x[3], filter[3]), 1) : 1;
  const bool divides = floor_mod(filter[0], groups) == 0;
  op.conditions.equal(x[3], divides ? filter[3] * groups : filter[3], "the channels of the input and the filter");
  set_conv_result(op, slid_shape(x, slides_of(op, std::span(filter).subspan(1, 2)), op.conditions), filter[0], 2);
}

void depthwise_shape(Inference& op) {
  const Shape x = op.shape(0, 4);
  const Shape filter = op.shape(1, 4);
  op.conditions.equal(filter[0], 1, "axis 0 of a depthwise filter");
  // Runtimes take the multiplier from the shapes, and old files have a wrong one.
  const bool divides = x[3].is_constant() && x[3] != 0 && floor_mod(filter[3], x[3]) == 0;
  const int64_t multiplier = std::max<int64_t>(op.option("depth_multiplier"), 1);
  if (!divides) op.conditions.equal(x[3] * multiplier, filter[3], "the channels of the input and the filter");
  set_conv_result(op, slid_shape(x, slides_of(op, std::span(filter).subspan(1, 2)), op.conditions), filter[3], 2);
}

void conv_3d_shape(Inference& op) {
  const Shape x = op.shape(0, 5);
  const Shape filter = op.shape(1, 5);
  op.conditions.equal(x[4], filter[3], "the channels of the input and the filter");
  set_conv_result(op, slid_shape(x, slides_of(op, std::span(filter).first(3)), op.conditions), filter[4], 2);
}

// The filter is [O, H, W, I], or [D, H, W, O, I] in three dimensions.
void transposed_conv_shape(Inference& op) {
  const int64_t rank = op.operation.op == Op::TRANSPOSE_CONV ? 4 : 5;
  const Shape filter = op.shape(1, rank);
  const Shape x = op.shape(2, rank);
  Shape shape = op.sizes(0, rank);
  op.conditions.equal(x.back(), filter.back(), "the channels of the input and the filter");
  const Size& channels = filter[rank == 4 ? 0 : 3];
  if (shape.back().is_known())
    op.conditions.equal(shape.back(), channels, "the channels of the output shape and the filter");
  shape[0] = op.conditions.equal(x[0], shape[0], "the batch of the input and the output shape");
  const std::vector<Slide> slides = slides_of(op, std::span(filter).subspan(rank == 4 ? 1 : 0, rank - 2));
  for (int64_t axis = 1; axis < rank - 1; ++axis) {
    if (!shape[axis].is_known()) continue;
    const Size expected = slides[axis - 1].steps(shape[axis], op.conditions, "a size of the output shape");
    op.conditions.equal(x[axis], expected, "the size of the input and the one that the output shape implies");
  }
  set_conv_result(op, shape, channels, 3);
}

// Every weight is used once at each position of `image`.
Size weights_times_positions(Value weights, Value image) {
  if (image.rank() == 0) throw UnknownRank();
  return product(weights.shape()) * product(std::span(image.shape()).first(image.rank() - 1));
}
Size conv_work(const Node& node) { return weights_times_positions(node.input(1), node.output()); }
Size transposed_conv_work(const Node& node) { return weights_times_positions(node.input(1), node.input(2)); }

std::vector<Slide> pool_slides(const Call& op) {
  return slides_of(op, Shape{op.option("filter_height"), op.option("filter_width")});
}

void pool_shape(Inference& op) { op.set_shape(slid_shape(op.shape(0, 4), pool_slides(op), op.conditions)); }

std::vector<Slide> argmax_pool_slides(const Call& op) {
  const Dims taps = custom_integers(op.operation, "ksize");
  const Dims strides = custom_integers(op.operation, "strides");
  const auto is_spatial = [](const Dims& x) {
    return x.size() == 4 && x[0] == 1 && x[3] == 1 && std::min(x[1], x[2]) >= 1 && std::max(x[1], x[2]) <= INT32_MAX;
  };
  if (!is_spatial(taps) || !is_spatial(strides)) unsupported("it has the window ", taps, " and the strides ", strides);
  const Padding padding = custom_text(op.operation, "padding") == "SAME" ? Padding::SAME : Padding::VALID;
  return {{taps[1], strides[1], 1, padding}, {taps[2], strides[2], 1, padding}};
}

void argmax_pool_shape(Inference& op) {
  op.set_shape(slid_shape(op.shape(0, 4), argmax_pool_slides(op), op.conditions));
  op.set_count(2);
  op.set_dtype(DType::INT64, 1);
}

void resize_shape(Inference& op) {
  const Shape x = op.shape(0, 4);
  const Shape size = op.sizes(1, 2);
  op.set_shape({x[0], size[0], size[1], x[3]});
}

// Without keep_num_dims, the input is cut into rows as long as those of the weights, whatever its shape.
void fully_connected_shape(Inference& op) {
  const Shape weights = op.shape(1, 2);
  op.expect_count(2, weights[0], "the length of the bias and the number of outputs");
  const bool keeps = op.option<bool>("keep_num_dims");
  if (!keeps) op.set_shape({Size::unknown(), weights[0]});
  Shape shape = op.shape_from_rank(0, keeps ? 1 : 0);
  if (keeps) {
    op.conditions.equal(shape.back(), weights[1], "the features of the input and the weights");
    shape.back() = weights[0];
    return op.set_shape(shape);
  }
  if (!shape.empty() && shape.back() == weights[1]) {
    return op.set_shape({product(std::span(shape).first(shape.size() - 1)), weights[0]});
  }
  op.conditions.at_least(weights[1], 1, "the features of the weights");
  const Size rows = floor_div(product(shape), weights[1]);
  op.conditions.equal(product(shape), max(rows, 1) * weights[1],
                      "the elements of the input and whole rows of the weights' features");
  op.set_shape({rows, weights[0]});
}

void batch_matmul_shape(Inference& op) {
  const Shape& a = op.shape_from_rank(0, 2);
  const Shape& b = op.shape_from_rank(1, 2);
  const int64_t a_inner = op.option<bool>("adjoint_lhs") ? -2 : -1;
  const int64_t b_inner = op.option<bool>("adjoint_rhs") ? -1 : -2;
  op.conditions.equal(op.input(0).size(a_inner), op.input(1).size(b_inner), "the inner sizes of the matrices");
  Shape shape = op.conditions.broadcast(Shape(a.begin(), a.end() - 2), Shape(b.begin(), b.end() - 2));
  shape.insert(shape.end(), {op.input(0).size(-3 - a_inner), op.input(1).size(-3 - b_inner)});
  op.set_shape(shape);
}

Size fully_connected_work(const Node& node) { return product(node.output().shape()) * node.input(1).size(-1); }

Size batch_matmul_work(const Node& node) {
  return product(node.output().shape()) * node.input(0).size(node.option<bool>("adjoint_lhs") ? -2 : -1);
}

// The clusters are pairs of a number of bits and a number of rows.
Size cluster_rows(const Inference& op, size_t index) {
  const Shape clusters = op.values(index);
  Size rows = 0;
  for (size_t i = 1; i < clusters.size(); i += 2) rows = rows + op.as_size(clusters[i], "the rows of a cluster");
  return rows;
}

void bcq_fully_connected_shape(Inference& op) { op.set_shape({cluster_rows(op, 4), op.shape(0, 2)[1]}); }

void bcq_gather_shape(Inference& op) {
  const int64_t hidden = op.option("input_hidden_size");
  const Size columns = hidden > 0 ? Size(hidden) : op.shape(1, 2)[1] * 32;
  Shape shape = op.shape(2);
  if (normalized_axis(op.option("axis"), 2) == 0)
    shape.push_back(columns);
  else
    shape.insert(shape.begin(), cluster_rows(op, 3));
  op.set_shape(shape);
}

void lstm_shape(Inference& op) {
  Shape shape = op.shape(0, 3);
  op.conditions.equal(shape[2], op.shape(4, 2)[1], "the features of the input and the weights");
  shape[2] = op.shape(8, 2)[1];
  op.set_shape(shape);
}

void bidirectional_lstm_shape(Inference& op) {
  lstm_shape(op);
  Shape shape = *op.results[0].type.shape;
  const bool merges = op.option<bool>("merge_outputs");
  shape[2] = op.shape(25, 2)[1] + (merges ? shape[2] : 0);
  op.set_count(merges ? 1 : 2);
  op.set_shape(shape, merges ? 0 : 1);
}

void gru_shape(Inference& op) {
  const Shape x = op.shape(0, 3);
  op.conditions.equal(x[2], op.shape(3, 2)[1], "the features of the input and the weights");
  op.set_shape({op.option<bool>("return_sequences") ? x[0] : 1, x[1], op.shape(1, 2)[1]});
}

void svdf_shape(Inference& op) {
  const Shape x = op.shape(0, 2);
  const Shape features = op.shape(1, 2);
  const Shape time = op.shape(2, 2);
  const int64_t rank = op.positive_option("rank");
  op.conditions.equal(x[1], features[1], "the features of the input and the weights");
  op.conditions.equal(features[0], time[0], "the filters of the feature and the time weights");
  op.conditions.equal(floor_mod(features[0], rank), 0, "the filters left over after whole units");
  op.expect_count(3, floor_div(features[0], rank), "the length of the bias and the number of units");
  op.expect_count(4, x[0] * product(time), "the size of the state and of the filters' memory");
  op.set_shape({x[0], floor_div(features[0], rank)});
}

// Every matrix among the operands is used once for each step of each sequence.
Size recurrent_work(const Node& node) {
  Size weights = 0;
  for (const Value x : std::span(node.inputs()).subspan(1)) {
    if (x && x.tensor().data && !x.tensor().is_variable && x.rank() == 2 && x.size(0) != 1)
      weights = weights + product(x.shape());
  }
  return weights * floor_div(product(node.input(0).shape()), max(node.input(0).size(-1), 1));
}

void rfft_shape(Inference& op) {
  op.set_dtype(DType::COMPLEX64);
  Shape shape = op.shape_from_rank(0, 2);
  const Shape lengths = op.sizes(1, 2);
  for (const Size& length : lengths) op.conditions.at_least(length, 1, "the length of the transform");
  shape[shape.size() - 2] = lengths[0];
  shape.back() = floor_div(lengths[1], 2) + 1;
  op.set_shape(shape);
}

Entry unary(Key key) { return elementwise(key, same_as_input, {}); }
Entry binary(Op op) { return elementwise(op, broadcast_shape, {}); }
Entry comparison(Op op) { return elementwise(op, comparison_shape, {}); }
Entry reduction(Op op) { return {op, reduce_shape, {}, {{Data, Axes}}, op == Op::MEAN ? nullptr : reduced_elements}; }
Entry counted(Op op, void (*shape)(Inference&), Size (*work)(const Node&), int data = 0) {
  return {.key = op, .shape = shape, .data = at(data), .multiply_adds = work};
}

const Family family{
    unary(Op::ABS),
    unary(Op::CEIL),
    unary(Op::COS),
    unary(Op::ELU),
    unary(Op::EXP),
    unary(Op::FLOOR),
    unary(Op::GELU),
    unary(Op::HARD_SWISH),
    unary(Op::LEAKY_RELU),
    unary(Op::LOG),
    unary(Op::LOGICAL_NOT),
    unary(Op::LOGISTIC),
    unary(Op::NEG),
    unary(Op::RELU),
    unary(Op::RELU6),
    unary(Op::RELU_0_TO_1),
    unary(Op::RELU_N1_TO_1),
    unary(Op::ROUND),
    unary(Op::RSQRT),
    unary(Op::SIGN),
    unary(Op::SIN),
    unary(Op::SQRT),
    unary(Op::SQUARE),
    unary(Op::TANH),
    unary(Op::FAKE_QUANT),
    unary(Op::QUANTIZE),
    binary(Op::ADD),
    binary(Op::SUB),
    binary(Op::MUL),
    binary(Op::DIV),
    binary(Op::FLOOR_DIV),
    binary(Op::FLOOR_MOD),
    binary(Op::POW),
    binary(Op::MAXIMUM),
    binary(Op::MINIMUM),
    binary(Op::SQUARED_DIFFERENCE),
    binary(Op::PRELU),
    binary(Op::ATAN2),
    binary(Op::LOGICAL_AND),
    binary(Op::LOGICAL_OR),
    binary(Op::BITWISE_XOR),
    binary(Op::RIGHT_SHIFT),
    comparison(Op::EQUAL),
    comparison(Op::NOT_EQUAL),
    comparison(Op::LESS),
    comparison(Op::LESS_EQUAL),
    comparison(Op::GREATER),
    comparison(Op::GREATER_EQUAL),
    reduction(Op::SUM),
    reduction(Op::MEAN),
    reduction(Op::REDUCE_PROD),
    reduction(Op::REDUCE_MAX),
    reduction(Op::REDUCE_MIN),
    reduction(Op::REDUCE_ANY),
    reduction(Op::REDUCE_ALL),
    {Op::SOFTMAX, same_as_input},
    {Op::LOG_SOFTMAX, same_as_input},
    {Op::L2_NORMALIZATION, same_as_input},
    {Op::LOCAL_RESPONSE_NORMALIZATION, same_as_input},
    {Op::INSTANCE_NORM, same_as_input},
    {Op::RMS_NORM, same_as_input},
    {Op::ROPE, same_as_input},
    unary("Erf"),
    elementwise(Op::ADD_N, add_n_shape, {}),
    elementwise(Op::SELECT_V2, select_v2_shape, {}, at(1, 2)),
    {Op::SELECT, select_shape, {}, {{Data}, selects_elements}, elementwise_elements, at(1, 2)},
    elementwise(Op::CAST, cast_shape, {.stream = cast}),
    elementwise(Op::DEQUANTIZE, real_result_shape, {.stream = dequantize}),
    elementwise(Op::REAL, real_result_shape, {}),
    elementwise(Op::IMAG, real_result_shape, {}),
    elementwise(Op::COMPLEX_ABS, real_result_shape, {}),
    {Op::BITCAST, bitcast_shape},
    {Op::ARG_MAX, arg_shape, {}, {{Data, Axes}}},
    {Op::ARG_MIN, arg_shape, {}, {{Data, Axes}}},
    {Op::CUMSUM, same_as_input, {}, {{Data, Axes}}},
    {Op::TOPK_V2, top_k_shape},
    {Op::WHERE, where_shape},
    {Op::UNIQUE, unique_shape},
    {Op::NON_MAX_SUPPRESSION_V4, suppression_shape},
    {Op::NON_MAX_SUPPRESSION_V5, suppression_shape},
    counted(Op::CONV_2D, conv_shape, conv_work),
    counted(Op::DEPTHWISE_CONV_2D, depthwise_shape, conv_work),
    counted(Op::CONV_3D, conv_3d_shape, conv_work),
    counted(Op::TRANSPOSE_CONV, transposed_conv_shape, transposed_conv_work, 2),
    counted(Op::CONV_3D_TRANSPOSE, transposed_conv_shape, transposed_conv_work, 2),
    {Op::AVERAGE_POOL_2D, pool_shape},
    {Op::MAX_POOL_2D, pool_shape},
    {Op::L2_POOL_2D, pool_shape},
    {"MaxPoolWithArgmax", argmax_pool_shape},
    {Op::RESIZE_BILINEAR, resize_shape},
    {Op::RESIZE_NEAREST_NEIGHBOR, resize_shape},
    counted(Op::FULLY_CONNECTED, fully_connected_shape, fully_connected_work),
    counted(Op::BATCH_MATMUL, batch_matmul_shape, batch_matmul_work),
    {Op::BCQ_FULLY_CONNECTED, bcq_fully_connected_shape},
    {Op::BCQ_GATHER, bcq_gather_shape},
    counted(Op::UNIDIRECTIONAL_SEQUENCE_LSTM, lstm_shape, recurrent_work),
    counted(Op::BIDIRECTIONAL_SEQUENCE_LSTM, bidirectional_lstm_shape, recurrent_work),
    counted(Op::GRU, gru_shape, recurrent_work),
    counted(Op::SVDF, svdf_shape, recurrent_work),
    {Op::RFFT2D, rfft_shape},
};

}  // namespace
}  // namespace circlet::ops
