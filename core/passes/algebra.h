// Reading a stretch of float arithmetic as a formula, so that one rule covers every order in which exporters write it.
//
// `(x * 0.5) * g`, `x * (g / 2)` and `0.5 * (g * x)` are three graphs, but one Product: the coefficient 0.5 with the
// factors x and g. In the same way `(x + 3) / 6` and `x / 6 + 0.5` are one Polynomial in x.
#pragma once

#include "passes/match.h"

namespace circlet::passes {

// coefficient * factors / divisors
struct Product {
  double coefficient = 1;
  std::vector<Value> factors, divisors;

  // Removes one such factor, and tells whether there was one.
  bool take(Value factor);
  // `x` times what is left of the product.
  Value times(Value x) const;
};

// What a MUL or a DIV computes before its activation, through those before it that nothing else reads.
Product product_of(const Node& node);
// The same for any value. One that is no product is its own only factor.
Product product_of(Value value);
// Whether the node's only reader scales it by a number, and so is the better root for a product.
bool is_scaled_next(const Node& node);

// Coefficients, the constant one first.
using Polynomial = std::vector<double>;
// `value` as a polynomial in `x` of degree 3 at most.
std::optional<Polynomial> polynomial_in(Value value, Value x);
// The same for what a node computes before its activation.
std::optional<Polynomial> polynomial_in(const Node& node, Value x);
bool is_near(const std::optional<Polynomial>& found, const Polynomial& wanted);
// What is left of `value` once sums and products with numbers are peeled off.
Value without_numbers(Value value);
// The `x` of x * x, SQUARE(x) or POW(x, 2), or the empty value.
Value squared(Value value);

struct Range {
  double low, high;
  bool operator==(const Range&) const = default;
};

// The interval that an activation clamps to. Absent for TANH and SIGN_BIT.
std::optional<Range> range_of(Activation activation);
std::optional<Activation> activation_for(Range range);

struct Clamp {
  Value x;
  Range range;
};

// For a RELU of any kind, and a MINIMUM or MAXIMUM with a number.
std::optional<Clamp> clamp_of(const Node* node);
// Whether the node that makes `value` keeps it from being negative.
bool is_never_negative(Value value);

}  // namespace circlet::passes
