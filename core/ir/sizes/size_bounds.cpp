// Proving inequalities between sizes, by finding a lower bound of their difference.
//
// Interval arithmetic alone cannot show `h - h // 2 >= 0`, since it forgets that both terms grow together. So atoms
// are also expanded, a few levels deep: a division into a linear bound, here `h // 2 <= h / 2`, and a minimum or a
// maximum into its two cases. Throughout, INT64_MIN means that no bound was found.
#include <algorithm>
#include <map>
#include <numeric>

#include "ir/sizes/size.h"

namespace circlet {
namespace {

using Kind = Atom::Kind;

bool is_unbounded(int64_t bound) { return bound == INT64_MIN || bound == INT64_MAX; }

int64_t saturating_product(int64_t a, int64_t b) {
  int64_t result = 0;
  if (a == 0 || b == 0) return 0;
  if (!is_unbounded(a) && !is_unbounded(b) && !__builtin_mul_overflow(a, b, &result)) return result;
  return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
}

// Plain interval arithmetic: the sum of each term's own lowest value.
int64_t termwise_low(const Size& size) {
  int64_t low = size.offset();
  for (const Term& term : size.terms()) {
    Interval product{term.coefficient, term.coefficient};
    for (const AtomPtr& factor : term.factors) {
      const auto [least, most] = std::minmax(
          {saturating_product(product.low, factor->range.low), saturating_product(product.low, factor->range.high),
           saturating_product(product.high, factor->range.low), saturating_product(product.high, factor->range.high)});
      product = {least, most};
    }
    if (product.low == INT64_MIN || __builtin_add_overflow(low, product.low, &low)) return INT64_MIN;
  }
  return low;
}

// Writes each atom as its lower bound plus a non-negative rest, which shows that (h - 2) * (w - 2) >= 1 for h, w >= 3.
int64_t shifted_low(const Size& size) {
  std::map<Size, Size, SizeOrder> shifted;
  Size result = size.offset();
  for (const Term& term : size.terms()) {
    Size product = term.coefficient;
    for (const AtomPtr& factor : term.factors) {
      if (factor->range.low < 0) return INT64_MIN;
      const auto [entry, is_new] = shifted.try_emplace(Size(factor));
      if (is_new) entry->second = Size::unknown({0, INT64_MAX}) + factor->range.low;
      product = product * entry->second;
    }
    result = result + product;
  }
  return termwise_low(result);
}

// Of the terms that are a multiple of one minimum, maximum or division by a constant, the most complex. Null if none.
const Term* term_to_expand(const Size& size) {
  const Term* best = nullptr;
  for (const Term& term : size.terms()) {
    const Atom& atom = *term.factors.front();
    if (term.factors.size() > 1 || atom.is_leaf() || (atom.kind == Kind::Quotient && !atom.right.is_constant()))
      continue;
    if (!best || atom.complexity > best->factors.front()->complexity) best = &term;
  }
  return best;
}

constexpr int kExpansions = 5;

// `expansions` is how many atoms may still be expanded, one after another.
int64_t lower_bound(const Size& size, int expansions = kExpansions) {
  int64_t low = termwise_low(size);
  if (size.terms().size() < 2 || expansions == 0) return low;
  const bool has_products = size.terms().front().factors.size() > 1;
  if (low < 0 && has_products) low = std::max(low, shifted_low(size));
  const Term* term = term_to_expand(size);
  if (!term) return low;

  // size = k * atom + rest
  const Atom& atom = *term->factors.front();
  const int64_t k = term->coefficient;
  const Size rest = size - Size(term->factors.front()) * k;
  if (atom.kind == Kind::Quotient) {
    // With the atom a // c, c * size = k * a - k * (a % c) + c * rest, and a % c lies between 0 and c - 1.
    const int64_t c = atom.right.value();
    const Size scaled = atom.left * k + atom.right * rest - (atom.right - 1) * std::max<int64_t>(k, 0);
    const int64_t scaled_low = lower_bound(scaled, expansions - 1);
    if (scaled_low == INT64_MIN) return low;
    const int64_t rounded_up = scaled_low / c + (scaled_low % c > 0);
    return std::max(low, rounded_up);
  }
  const int64_t if_left = lower_bound(atom.left * k + rest, expansions - 1);
  const int64_t if_right = lower_bound(atom.right * k + rest, expansions - 1);
  const bool takes_lesser = (atom.kind == Kind::Min) == (k > 0);  // A negative k turns a minimum into a maximum.
  return std::max(low, takes_lesser ? std::min(if_left, if_right) : std::max(if_left, if_right));
}

}  // namespace

Interval bounds(const Size& size) {
  if (size.is_constant()) return {size.offset(), size.offset()};
  const int64_t negated = lower_bound(-size);
  return {lower_bound(size), negated == INT64_MIN ? INT64_MAX : -negated};
}

bool always_at_least(const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return a.offset() >= b.offset();
  // Subtracting would overflow on the INT64_MAX that ONNX's Slice uses for "to the end".
  if (b.is_constant()) return lower_bound(a) >= b.offset();
  if (a.is_constant()) return a.offset() >= bounds(b).high;
  return lower_bound(a - b) >= 0;
}

bool never_equal(const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return a != b;
  const Size difference = a - b;
  // 2 * h - 1 is odd, and so never 0.
  int64_t common = 0;
  for (const Term& term : difference.terms()) common = std::gcd(common, term.coefficient);
  if (common > 1 && difference.offset() % common != 0) return true;
  const Interval range = bounds(difference);
  return range.low > 0 || range.high < 0;
}

}  // namespace circlet
