// RNN, GRU and SVDF, and what they share with the LSTMs.
#include "ops/families/recurrent.h"

#include <numeric>

#include "kernels/matrix.h"
#include "kernels/vector_math.h"
#include "ops/activation.h"
#include "ops/fixed_point.h"

namespace circlet::ops {

Weights::Weights(const KernelCall& op, size_t index, int64_t outputs, int64_t features)
    : op_(op), index_(index), matrix_(op.array(index, DType::FLOAT32)) {
  const Dims expected{outputs, features};
  if (matrix_.dims() != expected) fail("input ", index, " has the shape ", matrix_.dims(), ", and not ", expected);
}

Array Weights::operator()(const Array& rows, const Array& bias) const {
  constexpr std::string_view kAsymmetric = "asymmetric_quantize_inputs";
  const auto [count, features, one] = Around(rows.dims(), -1);
  const bool asymmetric = op_.operation.options.has(kAsymmetric) && op_.option<bool>(kAsymmetric);
  const Array x = DynamicRounding(op_, index_, features, asymmetric)(rows);
  const auto outputs = static_cast<ptrdiff_t>(matrix_.dims()[0]);
  Array result(DType::FLOAT32, {count, outputs});
  multiply({.rows = count, .columns = outputs, .depth = features, .bias = floats_or_null(bias)}, x.data<float>(),
           matrix_.data<float>(), result.data<float>());
  return result;
}

void expect_state(const ShapeCall& op, size_t index, const Size& width) {
  if (!op.input().has_rank()) return;
  const bool is_time_major = op.operation.options.has("time_major") && op.option<bool>("time_major");
  const Size& batch = op.input().size(is_time_major ? 1 : 0);
  // With a fixed batch, a state that does not fit is the file's own, and is written again as it is.
  if (!batch.is_constant()) op.expect_count(index, batch * width, "the size of the state and of the batch's");
}

Array vector_operand(const KernelCall& op, size_t index, int64_t count) {
  const Array vector = op.floats(index);
  if (vector && vector.count() != count) fail("input ", index, " has ", vector.count(), " elements, and not ", count);
  return vector;
}

Array time_first(const KernelCall& op, const Array& sequences) {
  return op.option<bool>("time_major") ? sequences : Constant(sequences).transposed({1, 0, 2}).load();
}

Size work_per_row(const Node& node, std::initializer_list<size_t> matrices) {
  Size weights = 0;
  for (const size_t index : matrices) weights = weights + (node.input(index) ? product(node.input(index).shape()) : 0);
  return weights * floor_div(product(node.input(0).shape()), max(node.input(0).size(-1), 1));
}

namespace {

// The inputs are x, the recurrent weights and bias, the input weights and bias, and the state.
// x is [time, batch, features].
void gru_shape(ShapeCall& op) {
  const Shape x = op.shape(0, 3);
  op.conditions.equal(x[2], op.shape(3, 2)[1], "the features of the input and the weights");
  op.set_shape({op.option<bool>("return_sequences") ? x[0] : 1, x[1], op.shape(1, 2)[1]});
}

// The gates are update, reset and candidate, and the reset applies after the recurrent product and its bias.
Arrays gru(const KernelCall& op) {
  const Array x = op.array();
  const int64_t batch = x.dims()[1];
  const auto units = static_cast<ptrdiff_t>(op.result_dims()[2]);
  const Weights recurrent(op, 1, 3 * units, units);
  const Array recurrent_bias = vector_operand(op, 2, 3 * units);
  Array gates = Weights(op, 3, 3 * units, x.dims()[2])(x, vector_operand(op, 4, 3 * units));
  Array state = copy_of(op.constant(5).cast(DType::FLOAT32).broadcast({1, batch, units}).load());
  Array sequence(DType::FLOAT32, {x.dims()[0], batch, units});
  float* gate = gates.data<float>();
  for (int64_t step = 0; step < x.dims()[0]; ++step) {
    const Array remembered = recurrent(state, recurrent_bias);
    for (int64_t row = 0; row < batch; ++row, gate += 3 * units) {
      const float* memory = remembered.data<float>() + row * 3 * units;
      float* candidate = gate + 2 * units;
      float* hidden = state.data<float>() + row * units;
      for (ptrdiff_t i = 0; i < 2 * units; ++i) gate[i] += memory[i];
      map_floats<MapKind::Logistic>(gate, gate, 2 * units);
      for (ptrdiff_t i = 0; i < units; ++i) candidate[i] += gate[units + i] * memory[2 * units + i];
      map_floats<MapKind::Tanh>(candidate, candidate, units);
      for (ptrdiff_t i = 0; i < units; ++i) hidden[i] = gate[i] * hidden[i] + (1 - gate[i]) * candidate[i];
    }
    paste(state, {step, 0, 0}, sequence);
  }
  return op.option<bool>("return_sequences") ? sequence : state;
}

// RNN takes one step of [batch, features]; its sequence form has an axis of time as well. The inputs are x, the input
// weights, the recurrent weights, the bias and the state.
void rnn_shape(ShapeCall& op) {
  Shape shape = op.shape(0, op.operation.op == Op::RNN ? 2 : 3);
  op.conditions.equal(shape.back(), op.shape(1, 2)[1], "the features of the input and the weights");
  shape.back() = op.shape(1, 2)[0];
  expect_state(op, 4, shape.back());
  op.set_shape(shape);
}

Arrays rnn(const KernelCall& op) {
  const Array x =
      op.operation.op == Op::RNN ? op.array().reshaped({1, op.dims()[0], op.dims()[1]}) : time_first(op, op.array());
  const int64_t batch = x.dims()[1];
  const int64_t units = op.result_dims().back();
  const Weights recurrent(op, 2, units, units);
  const Weights input_weights(op, 1, units, x.dims()[2]);
  // It starts as the input's share of every step, and is overwritten with the states.
  Array sequence = input_weights(x, vector_operand(op, 3, units)).reshaped({x.dims()[0], batch, units});
  Array state = op.array(4, DType::FLOAT32).reshaped({batch, units});
  for (int64_t step = 0; step < x.dims()[0]; ++step) {
    state = recurrent(state);
    float* values = state.data<float>();
    std::transform(values, values + state.count(), sequence.data<float>() + step * state.count(), values, std::plus());
    activate(values, state.count(), op.activation());
    paste(state.reshaped({1, batch, units}), {step, 0, 0}, sequence);
  }
  return {op.operation.op == Op::RNN ? state : time_first(op, sequence), state};
}

Entry rnn_entry(Op op) {
  return {.op = op,
          .shape = rnn_shape,
          .evaluator = {.domain = Domain::Reals, .compute = rnn, .activates = Activates::Always, .state = at(4)},
          .multiply_adds = [](const Node& node) { return work_per_row(node, {1, 2}); }};
}

bool has_no_activation(const KernelCall& op) { return op.activation() == Activation::NONE; }

// The inputs are x, the weights over features, the weights over time, the bias and the state.
void svdf_shape(ShapeCall& op) {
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

// Each filter keeps its last responses to the input, and weighs them over time. `rank` filters add up to one unit.
Arrays svdf(const KernelCall& op) {
  const Array over_time = op.floats(2);
  const auto [one, filters, memory] = Around(over_time.dims(), 0);
  const Array responses = Weights(op, 1, filters, op.dims()[1])(op.array());
  const Array bias = op.floats(3);
  const int64_t rank = op.option("rank");
  Array state = copy_of(op.array(4, DType::FLOAT32));
  Array result = zeros(DType::FLOAT32, op.result_dims());
  float* to = result.data<float>();
  for (int64_t i = 0; i < responses.count() && memory > 0; ++i) {
    float* past = state.data<float>() + i * memory;
    std::shift_left(past, past + memory, 1);
    past[memory - 1] = responses.data<float>()[i];
    to[i / rank] += std::inner_product(past, past + memory, over_time.data<float>() + i % filters * memory, 0.0F);
  }
  for (int64_t i = 0; bias && i < result.count(); ++i) to[i] += bias.data<float>()[i % bias.count()];
  return {result, state};
}

const Family kRecurrentFamily{
    rnn_entry(Op::RNN),
    rnn_entry(Op::UNIDIRECTIONAL_SEQUENCE_RNN),
    {.op = Op::GRU,
     .shape = gru_shape,
     .evaluator = {.domain = Domain::Reals, .compute = gru, .accepts = has_no_activation},
     .multiply_adds = [](const Node& node) { return work_per_row(node, {1, 3}); }},
    {.op = Op::SVDF,
     .shape = svdf_shape,
     .evaluator = {.domain = Domain::Reals, .compute = svdf, .state = at(4)},
     .multiply_adds = [](const Node& node) { return work_per_row(node, {1, 2}); }},
};

}  // namespace
}  // namespace circlet::ops
