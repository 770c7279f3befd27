// LSTM, GRU and RNN: one product for the inputs of all steps, and then a loop over a cell.
//
// Circle's own recurrent operators keep their state in variables, from one run to the next, so they cannot stand for
// a layer that is given its initial state and returns its last.
#include <algorithm>

#include "builder/indices.h"
#include "formats/onnx/lowerings/quantization.h"
#include "formats/onnx/lowerings/repeat.h"

namespace circlet::onnx {
namespace {

enum Input : uint8_t { X, W, R, B, SequenceLens, InitialH, InitialC, Peepholes, WScale, WZero, RScale, RZero };

struct ActivationRule {
  std::string_view name;
  Value (*apply)(Value x, float alpha, float beta);
  std::optional<float> alpha = {}, beta = {};  // The defaults of those that it takes.
};

constexpr auto kGateActivations = std::to_array<ActivationRule>({
    {"sigmoid", [](Value x, float, float) { return sigmoid(x); }},
    {"tanh", [](Value x, float, float) { return tanh(x); }},
    {"relu", [](Value x, float, float) { return relu(x); }},
    {"affine", [](Value x, float alpha, float beta) { return x * alpha + beta; }, /*alpha=*/1.0F, /*beta=*/0.0F},
    {"leakyrelu", [](Value x, float alpha, float) { return make({Op::LEAKY_RELU, {{"alpha", alpha}}}, {x}); }, 0.01F},
    {"thresholdedrelu", [](Value x, float alpha, float) { return select(greater(x, alpha), x, 0); }, 1.0F},
    {"scaledtanh", [](Value x, float alpha, float beta) { return tanh(x * beta) * alpha; }, 1.0F, 1.0F},
    {"hardsigmoid", [](Value x, float alpha, float beta) { return clip(x * alpha + beta, 0, 1); }, 0.2F, 0.5F},
    {"elu", [](Value x, float alpha, float) { return relu(x) + (exp(minimum(x, 0)) - 1) * alpha; }, 1.0F},
    {"softsign", [](Value x, float, float) { return x / (abs(x) + 1); }},
    {"softplus", [](Value x, float, float) { return relu(x) + log(1 + exp(-abs(x))); }},
});

using ActivationFunction = std::function<Value(Value)>;

// Those of each direction in turn. Each takes the next alpha and beta only if it has a use for them.
std::vector<ActivationFunction> activations(const Lowering& g, const std::vector<std::string>& defaults,
                                            int64_t directions) {
  std::vector<std::string> names = g.texts("activations");
  const size_t needed = defaults.size() * directions;
  for (size_t i = 0; !g.has("activations") && i < needed; ++i) names.push_back(defaults[i % defaults.size()]);
  if (names.size() < needed) fail("it needs ", needed, " activations, but has ", names.size());
  std::vector<float> alphas = g.reals("activation_alpha");
  std::vector<float> betas = g.reals("activation_beta");
  const auto take = [](std::vector<float>& given, std::optional<float> fallback) {
    if (!fallback || given.empty()) return fallback.value_or(0);
    const float first = given.front();
    given.erase(given.begin());
    return first;
  };
  std::vector<ActivationFunction> functions;
  for (const std::string& name : std::span(names).first(needed)) {
    const auto rule = std::ranges::find(kGateActivations, lower_case(name), &ActivationRule::name);
    if (rule == kGateActivations.end()) fail("'", name, "' is not an activation");
    functions.emplace_back([apply = rule->apply, alpha = take(alphas, rule->alpha),
                            beta = take(betas, rule->beta)](Value x) { return apply(x, alpha, beta); });
  }
  return functions;
}

bool is_quantized(const Lowering& g) { return g.op_type() == "DynamicQuantizeLSTM"; }

// The left operand of a product, as a quantized layer rounds it.
Value operand(const Lowering& g, Value x) {
  if (!is_quantized(g)) return x;
  const auto [stored, scale, zero_point] = dynamic_levels(x);
  return (stored - zero_point) * scale;
}

// What a cell sees in one step of one direction.
struct Cell {
  const Lowering& g;
  std::span<const ActivationFunction> functions;
  Value input;  // W . x + its bias, for all gates.
  Value weights, bias, peepholes;
  std::vector<Value> state;

  // Applies one of the layer's activations: 0 is that of the gates, and 1 that of the candidate.
  Value gate(size_t activation, Value x) const {
    return functions[activation](g.has("clip") ? clip(x, -g.real("clip"), g.real("clip")) : x);
  }
};

std::vector<Value> rnn_cell(const Cell& cell) {
  return {cell.gate(0, cell.input + fully_connected(cell.state[0], cell.weights, cell.bias))};
}

std::vector<Value> lstm_cell(const Cell& cell) {
  enum : uint8_t { InputGate, OutputGate, ForgetGate, Candidate };
  const std::vector<Value> gates =
      split(cell.input + fully_connected(operand(cell.g, cell.state[0]), cell.weights, cell.bias), 1, 4);
  const std::vector<Value> peepholes = cell.peepholes ? split(cell.peepholes, 0, 3) : std::vector<Value>();
  const auto gate = [&](size_t index, Value memory) {
    return cell.gate(0, peepholes.empty() ? gates[index] : gates[index] + memory * peepholes[index]);
  };
  const Value before = cell.state[1];
  const Value input = gate(InputGate, before);
  const Value forget = cell.g.integer("input_forget", 0) != 0 ? 1 - input : gate(ForgetGate, before);
  const Value kept = forget * before;
  const Value memory = kept + input * cell.gate(1, gates[Candidate]);
  const Value output = gate(OutputGate, memory);
  return {output * cell.functions[2](memory), memory};
}

// The gates are in the order update, reset, hidden.
std::vector<Value> gru_cell(const Cell& cell) {
  const Value before = cell.state[0];
  const Shape parts{2 * before.size(1), before.size(1)};
  const std::vector<Value> input = split_sizes(cell.input, 1, parts);
  std::vector<Value> gates;
  Value remembered;
  if (cell.g.integer("linear_before_reset", 0) != 0) {
    const std::vector<Value> recurrent = split_sizes(fully_connected(before, cell.weights, cell.bias), 1, parts);
    gates = split(cell.gate(0, input[0] + recurrent[0]), 1, 2);
    remembered = gates[1] * recurrent[1];
  } else {
    const std::vector<Value> weights = split_sizes(cell.weights, 0, parts);
    const std::vector<Value> bias = cell.bias ? split_sizes(cell.bias, 0, parts) : std::vector<Value>(2);
    gates = split(cell.gate(0, input[0] + fully_connected(before, weights[0], bias[0])), 1, 2);
    remembered = fully_connected(gates[1] * before, weights[1], bias[1]);
  }
  const Value fresh = cell.gate(1, input[1] + remembered);
  return {fresh + gates[0] * (before - fresh)};
}

struct Kind {
  int64_t gates;
  size_t states;
  std::vector<std::string> activations;
  std::vector<Value> (*cell)(const Cell&);
};

class Layer {
 public:
  Layer(const Lowering& g, Kind kind)
      : g_(g),
        kind_(std::move(kind)),
        direction_(g.text("direction", "forward")),
        batch_first_(g.integer("layout", 0) != 0) {
    if (direction_ != "forward" && direction_ != "reverse" && direction_ != "bidirectional") {
      fail("'", direction_, "' is not a direction");
    }
    if (g.input(X).rank() != 3) fail("its input must have rank 3, but is ", g.input(X).type());
    x_ = time_first(g.input(X));
    directions_ = direction_ == "bidirectional" ? 2 : 1;
    hidden_ = g.has("hidden_size") ? g.integer("hidden_size") : g.input(R).size(is_quantized(g) ? 1 : 2);
    functions_ = activations(g, kind_.activations, directions_);
  }

  Results lower() const {
    std::vector<std::vector<Value>> outputs(1 + kind_.states);
    for (int64_t direction = 0; direction < directions_; ++direction) {
      const LoopResults last = run(direction);
      if (g_.wants_output(0)) outputs[0].push_back(in_step_order(last.scanned.at(0), direction));
      for (size_t i = 0; i < kind_.states; ++i) outputs[1 + i].push_back(final_state(last.carried[i].value));
    }
    Results results(1);
    if (g_.wants_output(0)) results[0] = move_axis(stack(outputs[0], 1), 2, batch_first_ ? 0 : 2);
    for (size_t i = 0; i < kind_.states; ++i) results.push_back(stack(outputs[1 + i], batch_first_ ? 1 : 0));
    return results;
  }

 private:
  Value time_first(Value x) const { return batch_first_ ? transpose(x, {1, 0, 2}) : x; }

  Value in_step_order(Value x, int64_t direction) const {
    const bool backwards = direction == 1 || direction_ == "reverse";
    return backwards && x.size(0) != 1 ? make(Op::REVERSE_V2, {x, integers(x.graph(), {0})}) : x;
  }

  // One direction's share of an input, which must then have this shape. Empty if the input is omitted.
  Value share(Input input, int64_t direction, const Shape& shape) const {
    if (!g_.has_input(input)) return {};
    if (g_.input(input).rank() != std::ssize(shape) + 1) {
      fail("its input '", g_.input_name(input), "' must have rank ", shape.size() + 1, ", but is ",
           g_.input(input).type());
    }
    const Value all = input == InitialH || input == InitialC ? time_first(g_.input(input)) : g_.input(input);
    g_.conditions().equal(all.size(0), directions_, "the directions of the layer and of an input");
    for (int64_t axis = 1; axis < all.rank(); ++axis) {
      g_.conditions().equal(all.size(axis), shape[axis - 1], "the sizes of the layer and of its weights or state");
    }
    return reshape(slice_axis(all, 0, direction, 1), shape);
  }

  // A quantized layer has them the other way round, with one scale or one for each gate's outputs.
  Value weights_of(Input input, int64_t direction, const Size& outputs, const Size& inputs) const {
    if (!is_quantized(g_)) return share(input, direction, {outputs, inputs});
    const auto parameter = [&](Input which) { return flatten(slice_axis(g_.input(which), 0, direction, 1)); };
    const Affine affine{.scale = parameter(input == W ? WScale : RScale),
                        .zero_point = parameter(input == W ? WZero : RZero),
                        .axis = 0};
    return dequantize(g_, transpose(share(input, direction, {inputs, outputs}), {1, 0}), affine);
  }

  // For each step and each member of the batch, whether its sequence is that long. Empty if all are.
  Value steps_in_use(int64_t direction) const {
    const Value lengths = g_.optional_input(SequenceLens);
    const Shape* known = lengths.elements();
    if (!lengths || (known && std::ranges::count(*known, x_.size(0)) == std::ssize(*known))) return {};
    const Value steps = in_step_order(iota(g_.graph(), x_.size(0)), direction);
    return less(reshape(steps, {x_.size(0), 1, 1}), reshape(cast(lengths, DType::INT32), {x_.size(1), 1}));
  }

  // A sequence of length 0 ends in zeros, as ONNX Runtime has it, and not in its initial state.
  Value final_state(Value carried) const {
    const Value lengths = g_.optional_input(SequenceLens);
    if (!lengths || (!g_.has_input(InitialH) && !g_.has_input(InitialC))) return carried;
    return select(greater(reshape(cast(lengths, DType::INT32), {x_.size(1), 1}), 0), carried, 0);
  }

  LoopResults run(int64_t direction) const {
    const Size width = hidden_ * kind_.gates;
    const Value both_biases = share(B, direction, {2 * width});
    const std::vector<Value> biases = both_biases ? split(both_biases, 0, 2) : std::vector<Value>(2);
    const Value projected = fully_connected(in_step_order(operand(g_, x_), direction),
                                            weights_of(W, direction, width, x_.size(2)), biases[0]);
    const Value weights = weights_of(R, direction, width, hidden_);
    const Value peepholes = kind_.cell == lstm_cell ? share(Peepholes, direction, {3 * hidden_}) : Value();
    const Value in_use = steps_in_use(direction);

    LoopPlan plan{.name = cat(g_.node().label(), "/", direction), .trips = x_.size(0)};
    const Shape state_shape{x_.size(1), hidden_};
    for (const Input input : {InitialH, InitialC}) {
      if (plan.initial.size() == kind_.states) break;
      const Value given = share(input, direction, state_shape);
      plan.initial.push_back({given ? given : fill(state_shape, scalar(g_.graph(), 0))});
    }
    plan.body = [&](const Iteration& now) {
      const auto inside = [&](Value outer) { return outer ? now.capture(outer) : Value(); };
      const auto current = [&](Value steps) {
        return steps.size(0) == 1 ? squeeze(inside(steps), {0}) : gather(inside(steps), now.index, 0);
      };
      const size_t count = kind_.activations.size();
      Cell cell{.g = g_,
                .functions = std::span(functions_).subspan(direction * count, count),
                .input = current(projected),
                .weights = inside(weights),
                .bias = inside(biases[1]),
                .peepholes = inside(peepholes)};
      for (const Binding& state : now.carried) cell.state.push_back(state.value);
      const std::vector<Value> next = kind_.cell(cell);
      const Value live = in_use ? current(in_use) : Value();
      LoopResults step;
      for (size_t i = 0; i < next.size(); ++i)
        step.carried.push_back({live ? select(live, next[i], cell.state[i]) : next[i]});
      if (g_.wants_output(0)) step.scanned = {live ? select(live, next[0], 0) : next[0]};
      return step;
    };
    return repeat(g_.graph(), plan);
  }

  const Lowering& g_;
  Kind kind_;
  std::string direction_;
  bool batch_first_;
  Value x_;
  int64_t directions_;
  Size hidden_;
  std::vector<ActivationFunction> functions_;
};

Results lstm(Lowering& g) {
  return Layer(g, {.gates = 4, .states = 2, .activations = {"Sigmoid", "Tanh", "Tanh"}, .cell = lstm_cell}).lower();
}
Results gru(Lowering& g) {
  return Layer(g, {.gates = 3, .states = 1, .activations = {"Sigmoid", "Tanh"}, .cell = gru_cell}).lower();
}
Results rnn(Lowering& g) {
  return Layer(g, {.gates = 1, .states = 1, .activations = {"Tanh"}, .cell = rnn_cell}).lower();
}

constexpr std::string_view kLooped = "Unrolled up to 16 steps; a longer or open length gives a WHILE.";
const Family kRecurrent{
    {"GRU", gru, kLooped},
    {"LSTM", lstm, kLooped},
    {"RNN", rnn, kLooped},
    {"com.microsoft.DynamicQuantizeLSTM", lstm, kLooped},
};

}  // namespace
}  // namespace circlet::onnx
