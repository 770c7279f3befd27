#include "passes/algebra.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace circlet::passes {
namespace {

// No spelling of a function that a rule looks for nests deeper, and it bounds the time that a match takes.
constexpr int kDepth = 6;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

void gather_factors(Product& product, const Node& node, int depth);

void gather_factors(Product& product, Value value, int depth) {
  const Node* node = only_made_by(value, Op::MUL);
  if (!node) node = only_made_by(value, Op::DIV);
  if (const auto number = float_scalar(value)) {
    product.coefficient *= *number;
  } else if (node && depth < kDepth) {
    gather_factors(product, *node, depth + 1);
  } else {
    product.factors.push_back(value);
  }
}

void gather_factors(Product& product, const Node& node, int depth) {
  gather_factors(product, node.input(0), depth);
  if (node.op == Op::MUL) {
    gather_factors(product, node.input(1), depth);
  } else if (const auto number = float_scalar(node.input(1))) {
    product.coefficient /= *number;
  } else {
    product.divisors.push_back(node.input(1));
  }
}

Polynomial sum(Polynomial a, const Polynomial& b, double sign) {
  a.resize(std::max(a.size(), b.size()));
  for (size_t i = 0; i < b.size(); ++i) a[i] += sign * b[i];
  return a;
}

std::optional<Polynomial> times(const std::optional<Polynomial>& a, const std::optional<Polynomial>& b) {
  constexpr size_t kMostCoefficients = 4;
  if (!a || !b || a->size() + b->size() - 1 > kMostCoefficients) return std::nullopt;
  Polynomial result(a->size() + b->size() - 1);
  for (size_t i = 0; i < a->size(); ++i) {
    for (size_t j = 0; j < b->size(); ++j) result[i + j] += (*a)[i] * (*b)[j];
  }
  return result;
}

std::optional<Polynomial> expand(const Node& node, Value x, int depth);

std::optional<Polynomial> expand(Value value, Value x, int depth) {
  if (value == x) return Polynomial{0, 1};
  if (const auto number = float_scalar(value)) return Polynomial{*number};
  const Node* node = maker(value);
  if (!node || node->activation() != Activation::NONE || depth == kDepth) return std::nullopt;
  return expand(*node, x, depth + 1);
}

std::optional<Polynomial> expand(const Node& node, Value x, int depth) {
  if (!std::ranges::contains(std::array{Op::ADD, Op::SUB, Op::MUL, Op::DIV, Op::POW, Op::SQUARE}, node.op)) {
    return std::nullopt;
  }
  const auto a = expand(node.input(0), x, depth);
  if (!a) return std::nullopt;
  if (node.op == Op::SQUARE) return times(a, a);
  const auto b = expand(node.input(1), x, depth);
  if (!b) return std::nullopt;
  if (node.op == Op::MUL) return times(a, b);
  if (node.op == Op::ADD || node.op == Op::SUB) return sum(*a, *b, /*sign=*/node.op == Op::ADD ? 1 : -1);
  // What is left is DIV and POW, by a number.
  if (b->size() != 1) return std::nullopt;
  if (node.op == Op::DIV) return times(a, Polynomial{1 / b->front()});
  if (b->front() == 2) return times(a, a);
  return b->front() == 3 ? times(a, times(a, a)) : std::nullopt;
}

}  // namespace

bool Product::take(Value factor) {
  const auto found = std::ranges::find(factors, factor);
  if (found == factors.end()) return false;
  factors.erase(found);
  return true;
}

Value Product::times(Value x) const {
  for (const Value factor : factors) x = x * factor;
  for (const Value divisor : divisors) x = x / divisor;
  constexpr double kRoundingError = 3e-6;  // Of a few float32 constants that are meant to cancel.
  return std::abs(coefficient - 1) < kRoundingError ? x : x * coefficient;
}

Product product_of(const Node& node) {
  Product product;
  gather_factors(product, node, /*depth=*/0);
  return product;
}

Product product_of(Value value) {
  const Node* node = made_by(value, Op::MUL);
  if (!node) node = made_by(value, Op::DIV);
  return node ? product_of(*node) : Product{.factors = {value}};
}

bool is_scaled_next(const Node& node) {
  const Node* next = only_reader(node.output());
  if (!next || node.activation() != Activation::NONE) return false;
  const bool scales = (next->op == Op::MUL && float_scalar(next->input(0))) ||
                      ((next->op == Op::MUL || next->op == Op::DIV) && float_scalar(next->input(1)));
  return scales && same_shape(next->output(), node.output());
}

std::optional<Polynomial> polynomial_in(Value value, Value x) { return expand(value, x, /*depth=*/0); }

std::optional<Polynomial> polynomial_in(const Node& node, Value x) { return expand(node, x, /*depth=*/0); }

bool is_near(const std::optional<Polynomial>& found, const Polynomial& wanted) {
  return found && std::ranges::equal(*found, wanted, [](double a, double b) { return is_near(a, b); });
}

Value without_numbers(Value value) {
  for (int depth = 0; depth < kDepth; ++depth) {
    const Node* node = maker(value);
    if (!node || node->activation() != Activation::NONE) break;
    if (!std::ranges::contains(std::array{Op::ADD, Op::SUB, Op::MUL, Op::DIV}, node->op)) break;
    const Value rest = either_order(*node, [](Value a, Value b) { return float_scalar(b) ? a : Value(); });
    if (!rest) break;
    value = rest;
  }
  return value;
}

Value squared(Value value) {
  const Node* node = maker(value);
  if (!node || node->activation() != Activation::NONE) return {};
  const bool squares = node->op == Op::SQUARE || (node->op == Op::MUL && node->input(0) == node->input(1)) ||
                       (node->op == Op::POW && float_scalar(node->input(1)) == 2);
  return squares ? node->input(0) : Value();
}

std::optional<Range> range_of(Activation activation) {
  switch (activation) {
    case Activation::NONE:
      return Range{-kInfinity, kInfinity};
    case Activation::RELU:
      return Range{0, kInfinity};
    case Activation::RELU6:
      return Range{0, 6};
    case Activation::RELU_N1_TO_1:
      return Range{-1, 1};
    default:
      return std::nullopt;
  }
}

std::optional<Activation> activation_for(Range range) {
  for (const Activation activation : {Activation::RELU, Activation::RELU6, Activation::RELU_N1_TO_1}) {
    if (range_of(activation) == range) return activation;
  }
  return std::nullopt;
}

std::optional<Clamp> clamp_of(const Node* node) {
  if (!node) return std::nullopt;
  switch (node->op) {
    case Op::RELU:
      return Clamp{node->input(0), {0, kInfinity}};
    case Op::RELU6:
      return Clamp{node->input(0), {0, 6}};
    case Op::RELU_N1_TO_1:
      return Clamp{node->input(0), {-1, 1}};
    case Op::RELU_0_TO_1:
      return Clamp{node->input(0), {0, 1}};
    case Op::MINIMUM:
    case Op::MAXIMUM:
      return either_order(*node, [&](Value x, Value limit) -> std::optional<Clamp> {
        const auto number = float_scalar(limit);
        if (!number || std::isnan(*number) || (limit.rank() > 0 && !same_shape(x, node->output()))) return std::nullopt;
        return Clamp{x, node->op == Op::MINIMUM ? Range{-kInfinity, *number} : Range{*number, kInfinity}};
      });
    default:
      return std::nullopt;
  }
}

bool is_never_negative(Value value) {
  const Node* node = maker(value);
  if (!node) return false;
  if (const auto clamp = clamp_of(node)) return clamp->range.low >= 0;
  return applies_activation(node->op) &&
         (node->activation() == Activation::RELU || node->activation() == Activation::RELU6);
}

}  // namespace circlet::passes
