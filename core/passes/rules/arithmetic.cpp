// Identities of plain arithmetic.
#include <algorithm>
#include <cmath>

#include "passes/algebra.h"

namespace circlet::passes {
namespace {

// x + 0, x - 0, x * 1 or x / 1, where the constant does not broadcast x
Matcher remove_neutral(float neutral) {
  return [neutral](const Node& node) {
    return either_order(node, [&](Value x, Value constant) -> Rewrite {
      const bool commutes = node.op == Op::ADD || node.op == Op::MUL;
      if (!constant.constant() || (!commutes && x != node.input(0)) || !same_shape(x, node.output())) return no_match;
      const auto elements = small_floats(constant);
      const bool is_neutral =
          elements ? std::ranges::count(*elements, neutral) == std::ssize(*elements) : constant.scalar() == neutral;
      if (!is_neutral || (!elements && node.activation() != Activation::NONE)) return no_match;
      return activate(x, node.activation());
    });
  };
}

Rewrite remove_cast(const Node& node) {
  return node.input(0).dtype() == node.output().dtype() ? node.input(0) : Value();
}

// -(-x) -> x
Rewrite remove_double_negation(const Node& outer) {
  const Node* inner = made_by(outer.input(0), Op::NEG);
  return inner && is_float32(inner->input(0)) ? inner->input(0) : no_match;
}

struct Multiple {
  Value x;
  double factor;
};

// `value` as x * number, if nothing else reads it.
std::optional<Multiple> as_multiple(Value value) {
  const Node* product = only_made_by(value, Op::MUL);
  if (!product) return std::nullopt;
  return either_order(*product, [&](Value x, Value factor) -> std::optional<Multiple> {
    const auto number = float_scalar(factor);
    if (!number || !same_shape(x, value)) return std::nullopt;
    return Multiple{.x = x, .factor = *number};
  });
}

// The number in the shape of `like`, unless float32 cannot hold it.
Value number_like(Value like, double number) {
  if (!std::isnormal(static_cast<float>(number))) unsupported("the factor is out of range");
  return filled(like.graph(), like.constant()->dims(), number);
}

// a / (x * b) -> (a / b) / x, and (x * a) / b -> x * (a / b)
Rewrite fuse_mul_with_div(const Node& node) {
  if (const auto a = float_scalar(node.input(0))) {
    const auto below = as_multiple(node.input(1));
    return below ? remake(node, {number_like(node.input(0), *a / below->factor), below->x}) : no_match;
  }
  const auto b = float_scalar(node.input(1));
  const auto above = b ? as_multiple(node.input(0)) : std::nullopt;
  if (!above) return no_match;
  return make(with_activation(Op::MUL, node.activation()), {above->x, number_like(node.input(1), above->factor / *b)});
}

// (x * a) * b -> x * (a * b)
Rewrite fuse_mul_with_mul(const Node& node) {
  return either_order(node, [&](Value scaled, Value factor) {
    const auto b = float_scalar(factor);
    const auto inner = b ? as_multiple(scaled) : std::nullopt;
    return inner ? remake(node, {inner->x, number_like(factor, inner->factor * *b)}) : no_match;
  });
}

// a / sqrt(x) -> a * rsqrt(x)
Rewrite divide_by_root(const Node& node) {
  const Node* root = only_made_by(node.input(1), Op::SQRT);
  if (!root || !is_float32(node.output()) || node.input(0).constant()) return no_match;
  return make(with_activation(Op::MUL, node.activation()), {node.input(0), rsqrt(root->input(0))});
}

bool is_one(Value value) {
  if (!value.type().is_quantized()) return float_scalar(value) == 1;
  const Quantization& quantization = *value.type().quantization;
  if (!value.constant() || value.constant()->count() != 1 || quantization.zero_points.empty()) return false;
  const double steps = value.constant()->to_vector<double>()[0] - static_cast<double>(quantization.zero_points[0]);
  return is_near(steps * quantization.scales[0], 1);
}

// 1 / sqrt(x) -> rsqrt(x)
Rewrite fuse_rsqrt(const Node& node) {
  const Node* root = made_by(node.input(1), Op::SQRT);
  const bool has_kernel = is_float32(node.output()) || node.output().dtype() == DType::INT16;
  if (!root || !has_kernel || node.activation() != Activation::NONE || !same_shape(root->output(), node.output()) ||
      !is_one(node.input(0)))
    return no_match;
  return remake(node, {root->input(0)}, Op::RSQRT);
}

// POW is many times slower than the operators for its common exponents.
Rewrite simplify_pow(const Node& node) {
  const Value x = node.input(0);
  const auto exponent = same_shape(x, node.output()) ? float_scalar(node.input(1)) : std::nullopt;
  if (exponent == 1) return x;
  if (exponent == 2) return square(x);
  return exponent == 0.5 ? sqrt(x) : Value();
}

// mean(mean(x, a), b) -> mean(x, a and b)
Rewrite merge_means(const Node& outer) {
  const Node* inner = only_made_by(outer.input(0), Op::MEAN);
  const bool keeps = outer.option<bool>("keep_dims");
  if (!inner || !is_float32(outer.output()) || inner->option<bool>("keep_dims") != keeps) return no_match;
  const Value x = inner->input(0);
  const auto first = axes_of(inner->input(1), x.rank());
  const auto second = axes_of(outer.input(1), outer.input(0).rank());
  if (!first || !second) return no_match;
  Dims remaining = identity_permutation(x.rank());  // For each axis of the inner result, the axis of x that it is.
  if (!keeps) std::erase_if(remaining, [&](int64_t axis) { return std::ranges::contains(*first, axis); });
  std::set<int64_t> axes(first->begin(), first->end());
  for (const int64_t axis : *second) axes.insert(remaining.at(axis));
  return reduce(Op::MEAN, x, {axes.begin(), axes.end()}, keeps);
}

// x - c -> x + (-c)
Rewrite sub_to_add(const Node& node) {
  const Constant* constant = float_constant(node.input(1));
  if (!constant) return no_match;
  const Constant negated =
      constant->reshaped({constant->count()}).scaled(0, Array::of<float>({-1})).reshaped(constant->dims());
  return make(with_activation(Op::ADD, node.activation()), {node.input(0), node.graph().add_constant(negated)});
}

// For back ends that cannot broadcast. A single number stays, since all of them can take that.
Rewrite expand_constant(const Node& node) {
  const Value result = node.output();
  for (const size_t i : {0, 1}) {
    const Constant* constant = float_constant(node.input(i));
    if (!constant || constant->count() == 1 || !result.type().is_fixed() || same_shape(node.input(i), result)) continue;
    std::vector<Value> inputs = node.inputs();
    inputs[i] = node.graph().add_constant(constant->broadcast(to_dims(result.shape())));
    return remake(node, inputs);
  }
  return no_match;
}

}  // namespace

Rules arithmetic_rules() {
  return {
      {.name = "remove_unnecessary_add",
       .description = "Removes `x + 0`",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::ADD, Op::SUB},
       .matcher = remove_neutral(0)},
      {.name = "remove_unnecessary_mul",
       .description = "Removes `x * 1`",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::MUL},
       .matcher = remove_neutral(1)},
      {.name = "remove_unnecessary_div",
       .description = "Removes `x / 1`",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::DIV},
       .matcher = remove_neutral(1)},
      {.name = "remove_unnecessary_cast",
       .description = "Removes a CAST to the same type",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::CAST},
       .matcher = remove_cast},
      {.name = "remove_double_negation",
       .description = "Removes `-(-x)`",
       .level = 2,
       .stage = Stage::Recognize,
       .roots = {Op::NEG},
       .matcher = remove_double_negation},
      {.name = "fuse_mul_with_div",
       .description = "Makes a MUL and a DIV by numbers one operator",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::DIV},
       .matcher = fuse_mul_with_div},
      {.name = "fuse_mul_with_mul",
       .description = "Makes two MULs by numbers one",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::MUL},
       .matcher = fuse_mul_with_mul},
      {.name = "fuse_rsqrt",
       .description = "`1 / sqrt(x)` becomes RSQRT",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::DIV},
       .matcher = fuse_rsqrt},
      {.name = "transform_sqrt_div_to_rsqrt_mul",
       .description = "`a / sqrt(x)` becomes `a * rsqrt(x)`",
       .level = 1,
       .stage = Stage::Fuse,
       .roots = {Op::DIV},
       .matcher = divide_by_root},
      {.name = "simplify_pow",
       .description = "A POW by 2 becomes SQUARE, and one by 0.5 SQRT",
       .level = 2,
       .stage = Stage::Fuse,
       .roots = {Op::POW},
       .matcher = simplify_pow},
      {.name = "fuse_mean_with_mean",
       .description = "Makes two MEANs in a row one",
       .level = 1,
       .stage = Stage::Recognize,
       .roots = {Op::MEAN},
       .matcher = merge_means},
      {.name = "replace_sub_with_add",
       .description = "`x - c` becomes `x + (-c)`",
       .stage = Stage::Lower,
       .roots = {Op::SUB},
       .matcher = sub_to_add},
      {.name = "expand_broadcast_const",
       .description = "Stores a broadcast constant at its full size",
       .stage = Stage::Lower,
       .roots = {Op::ADD, Op::SUB, Op::MUL, Op::DIV},
       .matcher = expand_constant},
  };
}

}  // namespace circlet::passes
