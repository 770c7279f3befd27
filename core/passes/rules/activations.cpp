// Activation functions that exporters spell out in arithmetic: GELU, hard-swish, PReLU and leaky ReLU.
//
// The first two are x times a *gate*, a function of x that rises from 0 to 1. Each has a matcher for its gate alone.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "passes/algebra.h"

namespace circlet::passes {
namespace {

// x * gate(x) = scale * function(x)
struct Gated {
  Operation function;
  double scale;
};

using GateMatcher = std::optional<Gated> (*)(Value gate, Value x);

// Finds x and its gate among the factors of a product, in any order and grouping.
Matcher gated_by(GateMatcher match_gate) {
  return [match_gate](const Node& node) -> Rewrite {
    if (!is_float32(node.output())) return no_match;
    const Product product = product_of(node);
    for (const Value gate : product.factors) {
      for (const Value x : product.factors) {
        if (gate == x || !maker(gate) || !same_shape(gate, x)) continue;
        const std::optional<Gated> gated = match_gate(gate, x);
        if (!gated || is_scaled_next(node)) continue;
        Product rest = product;
        rest.take(gate);
        rest.take(x);
        rest.coefficient *= gated->scale;
        return activate(rest.times(make(gated->function, {x})), node.activation());
      }
    }
    return no_match;
  };
}

// The `a` of a gate a * (1 + core).
std::optional<double> one_plus(Value gate, Value core) {
  const auto line = polynomial_in(gate, core);
  return line && line->size() == 2 && is_near((*line)[0], (*line)[1]) ? std::optional((*line)[0]) : std::nullopt;
}

// Whether a number on the way from `x` to `value` was stored as a float16.
bool has_half_number(Value value, Value x, int depth = 0) {
  constexpr int kFurthest = 6;
  if (value.constant()) return value.constant()->stored_dtype() == DType::FLOAT16;
  const auto has_one = [&](Value operand) { return operand && has_half_number(operand, x, depth + 1); };
  return value != x && depth < kFurthest && maker(value) && std::ranges::any_of(maker(value)->inputs(), has_one);
}

// Whether the operand of the function that makes `core` is that polynomial in `x`, as nearly as its numbers can say.
bool is_function_of(Value core, Value x, const Polynomial& wanted) {
  constexpr double kTwoHalfRoundings = 0x1p-10;
  const std::optional<Polynomial> found = polynomial_in(maker(core)->input(0), x);
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= kTwoHalfRoundings * std::abs(b); };
  return is_near(found, wanted) || (found && std::ranges::equal(*found, wanted, is_close) && has_half_number(core, x));
}

// GELU(x) = x * (1 + erf(x / sqrt(2))) / 2
std::optional<Gated> erf_gate(Value gate, Value x) {
  const Value core = without_numbers(gate);
  const auto scale = is_custom(maker(core), "Erf") ? one_plus(gate, core) : std::nullopt;
  if (!scale || !is_function_of(core, x, {0, 1 / std::numbers::sqrt2})) return std::nullopt;
  return Gated{.function = Op::GELU, .scale = 2 * *scale};
}

// GELU(x) is about x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2
std::optional<Gated> tanh_gate(Value gate, Value x) {
  const double slope = std::sqrt(2 / std::numbers::pi);
  const Value core = without_numbers(gate);
  const auto scale = made_by(core, Op::TANH) ? one_plus(gate, core) : std::nullopt;
  if (!scale || !is_function_of(core, x, {0, slope, 0, slope * 0.044715})) return std::nullopt;
  return Gated{.function = {Op::GELU, {{"approximate", true}}}, .scale = 2 * *scale};
}

// HARD_SWISH(x) = x * clamp(x + 3, 0, 6) / 6 = x * clamp(x / 6 + 0.5, 0, 1)
std::optional<Gated> hard_gate(Value gate, Value x) {
  const Value core = without_numbers(gate);
  const auto outer = polynomial_in(gate, core);
  if (!outer || outer->size() != 2 || outer->front() != 0) return std::nullopt;
  // The clamp may be made of up to two operators and a fused activation, and may reach from 0 to any `top`.
  Range range = range_of(Activation::NONE).value();
  const auto narrow = [&](Range inner) { range = {std::max(range.low, inner.low), std::min(range.high, inner.high)}; };
  const Node* node = maker(core);
  for (int clamps = 0; clamps < 2 && clamp_of(node); ++clamps) {
    const Clamp clamp = clamp_of(node).value();
    narrow(clamp.range);
    node = maker(clamp.x);
  }
  const auto fused = node ? range_of(node->activation()) : std::nullopt;
  if (!fused) return std::nullopt;
  narrow(*fused);
  const double top = range.high;
  if (range.low != 0 || top <= 0 || !std::isfinite(top) || !is_near(polynomial_in(*node, x), {top / 2, top / 6}))
    return std::nullopt;
  return Gated{.function = Op::HARD_SWISH, .scale = outer->back() * top};
}

// The `k` for which `value` is k * min(x, 0): from x - |x|, relu(-x) or min(x, 0).
std::optional<double> negative_part(Value value, Value x) {
  if (const Node* difference = made_by(value, Op::SUB); difference && difference->input(0) == x) {
    const Node* magnitude = made_by(difference->input(1), Op::ABS);
    if (magnitude && magnitude->input(0) == x) return 2;
  }
  const auto clamp = clamp_of(maker(value));
  if (!clamp) return std::nullopt;
  if (clamp->x == x && clamp->range == Range{-INFINITY, 0}) return 1;
  const Node* negation = made_by(clamp->x, Op::NEG);
  const bool negates = (negation && negation->input(0) == x) || polynomial_in(clamp->x, x) == Polynomial{0, -1};
  return negates && clamp->range == range_of(Activation::RELU) ? std::optional(-1.0) : std::nullopt;
}

// x where it is positive, and elsewhere x times `slope`, a product of constants.
Rewrite leaky(const Node& node, Value x, const Product& slope) {
  const bool is_constant =
      slope.divisors.empty() && slope.factors.size() <= 1 && std::ranges::all_of(slope.factors, float_constant);
  if (!is_constant || !is_float32(x) || !same_shape(x, node.output()) || x.rank() > 4) return no_match;
  const Dims single = x.rank() > 0 ? Dims{1} : Dims{};
  const Value alpha = slope.factors.empty() ? filled(x.graph(), single, slope.coefficient)
                                            : folded(slope.factors[0] * slope.coefficient);
  return activate(make(Op::PRELU, {x, alpha}), node.activation());
}

// relu(x) + alpha * min(x, 0)
Rewrite fuse_prelu_sum(const Node& node) {
  return either_order(node, [&](Value positive, Value negative) -> Rewrite {
    const auto clamp = clamp_of(maker(positive));
    if (!clamp || clamp->range != range_of(Activation::RELU) || (node.op == Op::SUB && positive != node.input(0)))
      return no_match;
    Product slope = product_of(negative);
    for (const Value factor : slope.factors) {
      const auto k = negative_part(factor, clamp->x);
      if (!k) continue;
      slope.take(factor);
      slope.coefficient *= node.op == Op::SUB ? -*k : *k;
      return leaky(node, clamp->x, slope);
    }
    return no_match;
  });
}

// select(x > 0, x, alpha * x), or select(x < 0, alpha * x, x)
Rewrite fuse_prelu_select(const Node& node) {
  const Node* test = maker(node.input(0));
  if (!test) return no_match;
  const bool above = test->op == Op::GREATER || test->op == Op::GREATER_EQUAL;
  const bool below = test->op == Op::LESS || test->op == Op::LESS_EQUAL;
  if (!(above || below) || float_scalar(test->input(1)) != 0) return no_match;
  const Value x = test->input(0);
  const Value if_positive = node.input(above ? 1 : 2);
  Product slope = product_of(node.input(above ? 2 : 1));
  if (if_positive != x) return no_match;
  const bool is_multiple_of_x = slope.take(x);
  return is_multiple_of_x ? leaky(node, x, slope) : no_match;
}

// max(x, alpha * x), for 0 < alpha < 1
Rewrite fuse_leaky_relu(const Node& node) {
  return either_order(node, [&](Value x, Value scaled) -> Rewrite {
    const auto line = is_float32(x) && same_shape(x, node.output()) ? polynomial_in(scaled, x) : std::nullopt;
    if (!line || line->size() != 2 || line->front() != 0 || !(line->back() > 0 && line->back() < 1)) return no_match;
    return make({Op::LEAKY_RELU, {{"alpha", line->back()}}}, {x});
  });
}

// Whether copy = original * factor, up to rounding. Two omitted operands agree too.
bool is_scaled_copy(Value copy, Value original, double factor) {
  if (!copy || !original) return !copy && !original;
  if (!float_constant(copy) || !float_constant(original) || !same_shape(copy, original)) return false;
  constexpr int64_t kChunk = 1 << 16;
  const int64_t count = copy.constant()->count();
  for (int64_t first = 0; first < count; first += kChunk) {
    const auto chunk = [&](Value x) {
      return x.constant()->reshaped({count}).sliced({first}, {std::min(kChunk, count - first)}, {1}).to_vector<float>();
    };
    const auto agrees = [&](float a, float b) { return std::abs(a - b * factor) <= 1e-7 + 1e-5 * std::abs(b); };
    if (!std::ranges::equal(chunk(copy), chunk(original), agrees)) return false;
  }
  return true;
}

// FC3(FC1(x) * (1 + erf(FC2(x)))), where an earlier tool has folded 1 / sqrt(2) into FC2 and 1 / 2 into FC3. Only
// the weights can show it, so this rule does read them once all else has matched.
Rewrite fuse_gelu_between_layers(const Node& node) {
  const Node* product = only_made_by(node.input(0), Op::MUL);
  if (!product || !float_constant(node.input(1))) return no_match;
  return either_order(*product, [&](Value x, Value gate) -> Rewrite {
    const Value core = without_numbers(gate);
    const auto scale = is_custom(maker(core), "Erf") ? one_plus(gate, core) : std::nullopt;
    const Node* first = made_by(x, Op::FULLY_CONNECTED);
    const Node* second = scale ? made_by(maker(core)->input(0), Op::FULLY_CONNECTED) : nullptr;
    if (!first || !second || first->input(0) != second->input(0) || first->options != second->options ||
        !same_shape(x, gate))
      return no_match;
    for (const size_t i : {2, 1}) {  // The bias first, which is cheap to read.
      if (!is_scaled_copy(second->input(i), first->input(i), 1 / std::numbers::sqrt2)) return no_match;
    }
    const Constant weights = node.input(1).constant()->scaled(0, Array::of<float>({static_cast<float>(2 * *scale)}));
    return remake(node, {make(Op::GELU, {x}), node.graph().add_constant(weights), node.input(2)});
  });
}

}  // namespace

Rules activation_rules() {
  return {
      {.name = "fuse_gelu",
       .description = "`x * (1 + Erf(x / sqrt(2))) / 2` becomes GELU",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::MUL, Op::DIV},
       .matcher = gated_by(erf_gate),
       .makes = "GELU",
       .removes = "CUSTOM:Erf"},
      {.name = "fuse_gelu_tanh",
       .description = "The tanh form of GELU becomes an approximate GELU",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::MUL, Op::DIV},
       .matcher = gated_by(tanh_gate),
       .makes = "GELU"},
      {.name = "fuse_hardswish",
       .description = "`x * clamp(x + 3, 0, 6) / 6` becomes HARD_SWISH",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::MUL, Op::DIV},
       .matcher = gated_by(hard_gate),
       .makes = "HARD_SWISH"},
      {.name = "fuse_prelu",
       .description = "`relu(x) + alpha * min(x, 0)` becomes PRELU",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::ADD, Op::SUB},
       .matcher = fuse_prelu_sum,
       .makes = "PRELU"},
      {.name = "fuse_prelu",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::SELECT, Op::SELECT_V2},
       .matcher = fuse_prelu_select},
      {.name = "fuse_leaky_relu",
       .description = "`max(x, alpha * x)` becomes LEAKY_RELU",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::MAXIMUM},
       .matcher = fuse_leaky_relu},
      {.name = "replace_with_fc_gelu_fc",
       .description = "Recovers a GELU whose constants were folded into the FULLY_CONNECTED layers around it",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::FULLY_CONNECTED},
       .matcher = fuse_gelu_between_layers,
       .makes = "GELU"},
  };
}

}  // namespace circlet::passes
