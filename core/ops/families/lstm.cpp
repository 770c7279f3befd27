// Long short-term memory over whole sequences. At each step:
//
//   gate   = sigmoid(W x + R hidden + peephole * cell + bias)      for input, forget and output
//   cell   = forget * cell + input * activation(W x + R hidden + bias)
//   hidden = projection(output * activation(cell))
//
// The input gate, the peepholes, the projection and a layer norm of each gate are optional.
#include <cmath>

#include "kernels/vector_math.h"
#include "ops/activation.h"
#include "ops/families/recurrent.h"

namespace circlet::ops {
namespace {

// The operands of one direction come in this order, from its first one on. The first four are groups, with one operand
// for each gate; but the Cell gate has no peephole.
enum Operand : uint8_t {
  InputWeights = 0,
  RecurrentWeights = 4,
  Peepholes = 8,
  Biases = 11,
  Projection = 15,
  ProjectionBias = 16
};
enum GateIndex : uint8_t { Input, Forget, Cell, Output };

// Where the operands of each direction start.
constexpr size_t kForwardOperands = 1;
constexpr size_t kBackwardOperands = 18;

// Sizes are taken from the Output gate, which is never omitted.
void lstm_shape(ShapeCall& op) {
  Shape shape = op.shape(0, 3);
  op.conditions.equal(shape[2], op.shape(kForwardOperands + InputWeights + Output, 2)[1],
                      "the features of the input and the weights");
  shape[2] = op.shape(kForwardOperands + RecurrentWeights + Output, 2)[1];
  expect_state(op, op.operation.op == Op::BIDIRECTIONAL_SEQUENCE_LSTM ? 35 : 18, shape[2]);
  op.set_shape(shape);
}

void bidirectional_lstm_shape(ShapeCall& op) {
  lstm_shape(op);
  Shape shape = op.results[0].type.shape.value();
  const bool merges = op.option<bool>("merge_outputs");
  shape[2] = op.shape(kBackwardOperands + RecurrentWeights + Output, 2)[1] + (merges ? shape[2] : 0);
  op.set_count(merges ? 1 : 2);
  op.set_shape(shape, merges ? 0 : 1);
}

// Positions among the inputs.
struct Direction {
  size_t first;
  size_t state;  // The hidden state; the cell follows it.
  std::optional<size_t> layer_norms;
  bool backwards = false;
};

void clip(Array& values, float limit) {
  if (limit > 0)
    map_clamp(values.data<float>(), values.data<float>(), static_cast<ptrdiff_t>(values.count()), {-limit, limit});
}

class Gate {
 public:
  Gate(const KernelCall& op, const Direction& direction, GateIndex index, const Array& x, int64_t cells,
       int64_t outputs)
      : cells_(static_cast<ptrdiff_t>(cells)),
        recurrent_(op, direction.first + RecurrentWeights + index, cells, outputs),
        bias_(vector_operand(op, direction.first + Biases + index, cells)),
        activation_(index == Cell ? std::optional(op.activation()) : std::nullopt) {
    if (index != Cell) peephole_ = vector_operand(op, direction.first + Peepholes + std::min<size_t>(index, 2), cells);
    if (direction.layer_norms) norm_ = vector_operand(op, *direction.layer_norms + index, cells);
    const Weights input_weights(op, direction.first + InputWeights + index, cells, x.dims()[2]);
    from_input_ = input_weights(x, norm_ ? Array() : bias_);  // With a layer norm, the bias is added after that.
  }

  Array at(int64_t step, const Array& hidden, const Array& cell) const {
    Array values = recurrent_(hidden);
    for (int64_t first = 0; first < values.count(); first += cells_) {
      float* row = values.data<float>() + first;
      const float* fresh = from_input_.data<float>() + step * values.count() + first;
      for (ptrdiff_t i = 0; i < cells_; ++i) row[i] += fresh[i];
      for (ptrdiff_t i = 0; peephole_ && i < cells_; ++i)
        row[i] += peephole_.data<float>()[i] * cell.data<float>()[first + i];
      if (norm_) normalize(row);
    }
    if (activation_) return activated(values, *activation_);
    map_floats<MapKind::Logistic>(values.data<float>(), values.data<float>(), static_cast<ptrdiff_t>(values.count()));
    return values;
  }

 private:
  void normalize(float* row) const {
    constexpr float kEpsilon = 1e-8F;
    const float mean = sum_of(row, cells_) / static_cast<float>(cells_);
    float squares = 0;
    for (ptrdiff_t i = 0; i < cells_; ++i) squares += (row[i] - mean) * (row[i] - mean);
    const float scale = 1 / std::sqrt(squares / static_cast<float>(cells_) + kEpsilon);
    for (ptrdiff_t i = 0; i < cells_; ++i) {
      row[i] = (row[i] - mean) * scale * norm_.data<float>()[i] + (bias_ ? bias_.data<float>()[i] : 0);
    }
  }

  ptrdiff_t cells_;
  Weights recurrent_;
  Array bias_, peephole_, norm_;
  Array from_input_;  // For all steps at once.
  std::optional<Activation> activation_;
};

// The outputs at every step, then the last hidden state and the last cell.
Arrays run_direction(const KernelCall& op, const Direction& direction) {
  const Array x = time_first(op, op.array());
  const int64_t steps = x.dims()[0];
  const int64_t batch = x.dims()[1];
  const Dims recurrent = op.dims(direction.first + RecurrentWeights + Output);
  const int64_t cells = recurrent[0];
  const int64_t outputs = recurrent[1];
  const auto gate = [&](GateIndex index) { return Gate(op, direction, index, x, cells, outputs); };
  // Without an input gate, the cell takes in as much as it forgets.
  const std::optional<Gate> input = op.has(direction.first + InputWeights) ? std::optional(gate(Input)) : std::nullopt;
  const Gate forget = gate(Forget);
  const Gate candidate = gate(Cell);
  const Gate output = gate(Output);
  std::optional<Weights> projection;
  if (op.has(direction.first + Projection)) projection.emplace(op, direction.first + Projection, outputs, cells);
  if (!projection && outputs != cells) fail("it has ", cells, " cells and ", outputs, " outputs, but no projection");
  const Array projection_bias = vector_operand(op, direction.first + ProjectionBias, outputs);

  Array hidden = op.array(direction.state, DType::FLOAT32).reshaped({batch, outputs});
  Array cell = copy_of(op.array(direction.state + 1, DType::FLOAT32)).reshaped({batch, cells});
  Array sequence(DType::FLOAT32, {steps, batch, outputs});
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t step = direction.backwards ? steps - 1 - done : done;
    const Array forget_values = forget.at(step, hidden, cell);
    const Array input_values = input ? input->at(step, hidden, cell) : Array();
    const Array candidates = candidate.at(step, hidden, cell);
    float* memory = cell.data<float>();
    for (int64_t i = 0; i < cell.count(); ++i) {
      const float kept = forget_values.data<float>()[i];
      const float taken = input_values ? input_values.data<float>()[i] : 1 - kept;
      memory[i] = memory[i] * kept + taken * candidates.data<float>()[i];
    }
    clip(cell, op.option<float>("cell_clip"));
    const Array output_values = output.at(step, hidden, cell);
    hidden = activated(copy_of(cell), op.activation());
    for (int64_t i = 0; i < cell.count(); ++i) hidden.data<float>()[i] *= output_values.data<float>()[i];
    if (projection) {
      hidden = (*projection)(hidden, projection_bias);
      clip(hidden, op.option<float>("proj_clip"));
    }
    paste(hidden.reshaped({1, batch, outputs}), {step, 0, 0}, sequence);
  }
  return {time_first(op, sequence), hidden.reshaped(op.dims(direction.state)),
          cell.reshaped(op.dims(direction.state + 1))};
}

Arrays lstm(const KernelCall& op) {
  return run_direction(op, {.first = kForwardOperands, .state = 18, .layer_norms = 20});
}

Arrays bidirectional_lstm(const KernelCall& op) {
  const Arrays forwards = run_direction(op, {.first = kForwardOperands, .state = 35});
  const Arrays backwards = run_direction(op, {.first = kBackwardOperands, .state = 37, .backwards = true});
  if (op.results.size() == 2) return {forwards[0], backwards[0], forwards[1], forwards[2], backwards[1], backwards[2]};
  Array merged = op.allocate();
  paste(forwards[0], {0, 0, 0}, merged);
  paste(backwards[0], {0, 0, forwards[0].dims()[2]}, merged);
  return {merged, forwards[1], forwards[2], backwards[1], backwards[2]};
}

bool has_no_auxiliary_input(const KernelCall& op) { return !op.has(39); }

const Family kLstmFamily{
    {.op = Op::UNIDIRECTIONAL_SEQUENCE_LSTM,
     .shape = lstm_shape,
     .evaluator = {.domain = Domain::Reals, .compute = lstm, .activates = Activates::Always, .state = at(18, 19)},
     .multiply_adds = [](const Node& node) { return work_per_row(node, {1, 2, 3, 4, 5, 6, 7, 8, 16}); }},
    {.op = Op::BIDIRECTIONAL_SEQUENCE_LSTM,
     .shape = bidirectional_lstm_shape,
     .evaluator = {.domain = Domain::Reals,
                   .compute = bidirectional_lstm,
                   .accepts = has_no_auxiliary_input,
                   .activates = Activates::Always,
                   .state = at(35, 36, 37, 38)},
     .multiply_adds =
         [](const Node& node) {
           return work_per_row(node, {1, 2, 3, 4, 5, 6, 7, 8, 16, 18, 19, 20, 21, 22, 23, 24, 25, 33});
         }},
};

}  // namespace
}  // namespace circlet::ops
