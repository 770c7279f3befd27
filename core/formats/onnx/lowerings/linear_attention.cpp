// LinearAttention and CausalConvWithState: the layers of language models that carry a state of fixed size.
#include "builder/indices.h"
#include "formats/onnx/lowerings/attention.h"
#include "formats/onnx/lowerings/repeat.h"

namespace circlet::onnx {
namespace {

// Each key head has a state S of [key size, value size]. For each token:
//
//   S = exp(decay) * S             if it is gated
//   v = beta * (v - k . S)         under the delta rule
//   S = S + outer(k, v)
//   y = scale * q . S
Results linear_attention(Lowering& g) {
  enum : uint8_t { Query, Key, Values, Past, Decay, Beta };
  g.ignore({"chunk_size"});  // A hint for parallel kernels.
  const std::string rule = g.text("update_rule", "gated_delta");
  if (rule != "linear" && rule != "gated" && rule != "delta" && rule != "gated_delta")
    fail("the update rule '", rule, "' is unknown");
  const int64_t key_heads = g.integer("kv_num_heads");
  const Value queries = scaled_queries(g, split_heads(g.input(Query), g.integer("q_num_heads")));
  const Value keys = split_heads(g.input(Key), key_heads);
  const Value values = split_heads(g.input(Values), key_heads);
  const Value decays = rule.starts_with("gated") ? exp(split_heads(g.input(Decay), key_heads)) : Value();
  const Value rates = rule.ends_with("delta") ? split_heads(g.input(Beta), g.input(Beta).size(-1)) : Value();
  const Shape shape{keys.size(0), key_heads, keys.size(3), values.size(3)};

  LoopPlan plan{.name = g.node().label(), .trips = keys.size(2)};
  plan.initial = {{g.has_input(Past) ? g.input(Past) : fill(shape, scalar_like(keys, 0))}};
  plan.body = [&](const Iteration& now) {
    const auto row = [&](Value x) { return gather(now.capture(x), unsqueeze(now.index, {0}), 2); };
    const auto column = [&](Value x) { return reshape(row(x), {x.size(0), x.size(1), x.size(3), 1}); };
    Value state = now.carried[0].value;
    if (decays) state = state * column(decays);
    const Value update = rates ? row(rates) * (row(values) - batch_matmul(row(keys), state)) : row(values);
    state = state + column(keys) * update;
    const Value y = weighted_values(row(queries), state);
    return LoopResults{.carried = {{state}}, .scanned = {reshape(y, {y.size(0), y.size(1) * y.size(3)})}};
  };
  const LoopResults last = repeat(g.graph(), plan);
  return {transpose(last.scanned.at(0), {1, 0, 2}), last.carried[0].value};
}

// A depthwise convolution of the state and then the input. The new state is what the next window still needs.
Results causal_conv_with_state(Lowering& g) {
  const Value x = g.input(0);
  const Value filter = g.input(1);
  if (x.rank() != 3 || filter.rank() != 3) fail("its input and its filter must have rank 3");
  const Size kept = filter.size(2) - 1;
  if (g.has_input(3)) g.conditions().equal(g.input(3).size(2), kept, "the state and the filter less one");
  const Value whole = g.has_input(3) ? concat({g.input(3), x}, 2) : pad(x, {0, 0, kept}, Shape(3));
  const Value y = g.lower_with("Conv", {whole, filter, g.optional_input(2)}, {{"group", filter.size(0).value()}})[0];
  const std::string activation = g.text("activation", "none");
  if (activation != "none" && activation != "silu" && activation != "swish")
    fail("the activation '", activation, "' is unknown");
  return {activation == "none" ? y : y * sigmoid(y), slice_axis(whole, 2, x.size(2), kept)};
}

const Family kLinearAttention{
    {"CausalConvWithState", causal_conv_with_state},
    {"LinearAttention", linear_attention, "Unrolled up to 16 tokens; a longer or open length gives a WHILE."},
};

}  // namespace
}  // namespace circlet::onnx
