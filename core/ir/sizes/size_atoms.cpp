// The parts of sizes that are not polynomial: floor division, minimum, maximum, and substitution through them.
#include <algorithm>
#include <numeric>

#include "ir/sizes/size.h"
#include "support/error.h"
#include "support/limits.h"

namespace circlet {
namespace {

using Kind = Atom::Kind;

int64_t floor_quotient(int64_t a, int64_t positive) { return a / positive - (a % positive < 0); }
int64_t floor_remainder(int64_t a, int64_t positive) { return a % positive + (a % positive < 0 ? positive : 0); }

// A number instead if the range has only one, and an unknown if the expression would be too long.
Size make_atom(Kind kind, const Size& left, const Size& right, Interval range) {
  if (range.low == range.high && range.low != INT64_MIN && range.low != INT64_MAX) return range.low;
  const int complexity = 1 + left.complexity() + right.complexity();
  if (complexity > limits::kExpressionSize) return Size::unknown(range);
  return Size(std::make_shared<Atom>(Atom{.kind = kind,
                                          .left = left,
                                          .right = right,
                                          .complexity = complexity,
                                          .is_known = left.is_known() && right.is_known(),
                                          .range = range}));
}

// (x // a + y) // b is (x + a * y) // (a * b).
std::optional<Size> unnested(const Size& numerator, int64_t divisor) {
  for (const Term& term : numerator.terms()) {
    const AtomPtr& inner = term.factors.front();
    const bool is_lone_atom = term.coefficient == 1 && term.factors.size() == 1;
    if (!is_lone_atom || inner->kind != Kind::Quotient || !inner->right.is_constant()) continue;
    if (const Size product = inner->right * divisor; product.is_constant()) {
      return floor_div(inner->left + inner->right * (numerator - Size(inner)), product);
    }
  }
  return std::nullopt;
}

// Takes whole multiples of the divisor out of every coefficient, and reduces what remains by the common factor:
//
//   (6 * h + 7) // 4  =  h + 1 + (2 * h + 3) // 4  =  h + 1 + (h + 1) // 2
Size divide_by_constant(const Size& size, int64_t divisor) {
  std::vector<Term> whole;
  std::vector<Term> rest;
  int64_t common = divisor;
  for (const Term& term : size.terms()) {
    whole.push_back({floor_quotient(term.coefficient, divisor), term.factors});
    rest.push_back({floor_remainder(term.coefficient, divisor), term.factors});
    common = std::gcd(common, rest.back().coefficient);
  }
  const Size outside = Size::sum_of(std::move(whole), floor_quotient(size.offset(), divisor));
  if (common == divisor) return outside;
  for (Term& term : rest) term.coefficient /= common;
  const Size inside = Size::sum_of(std::move(rest), floor_remainder(size.offset(), divisor) / common);
  divisor /= common;
  if (const auto flat = unnested(inside, divisor)) return outside + *flat;
  Interval range = bounds(inside);
  if (range.low != INT64_MIN) range.low = floor_quotient(range.low, divisor);
  if (range.high != INT64_MAX) range.high = floor_quotient(range.high, divisor);
  return outside + make_atom(Kind::Quotient, inside, divisor, range);
}

// min(a, b) or max(a, b), as `kind` says.
Size extremum(Kind kind, const Size& a, const Size& b) {
  const bool is_min = kind == Kind::Min;
  if (always_at_least(a, b)) return is_min ? b : a;
  if (always_at_least(b, a)) return is_min ? a : b;
  const Interval x = bounds(a);
  const Interval y = bounds(b);
  const Interval range = is_min ? Interval{std::min(x.low, y.low), std::min(x.high, y.high)}
                                : Interval{std::max(x.low, y.low), std::max(x.high, y.high)};
  // The canonical order of the operands has a constant last.
  const bool in_order = a.is_constant() == b.is_constant() ? compare(a, b) < 0 : b.is_constant();
  return in_order ? make_atom(kind, a, b, range) : make_atom(kind, b, a, range);
}

Size substitute_atom(const AtomPtr& atom, const Substitution& lookup) {
  if (atom->is_leaf()) return lookup(*atom).value_or(Size(atom));
  const Size left = substitute(atom->left, lookup);
  const Size right = substitute(atom->right, lookup);
  if (left == atom->left && right == atom->right) return Size(atom);
  return atom->kind == Kind::Quotient ? floor_div(left, right) : extremum(atom->kind, left, right);
}

void collect_leaves(const Size& size, std::vector<Size>& found) {
  for (const Term& term : size.terms()) {
    for (const AtomPtr& factor : term.factors) {
      if (factor->is_leaf() && !std::ranges::contains(found, Size(factor))) found.emplace_back(factor);
      collect_leaves(factor->left, found);
      collect_leaves(factor->right, found);
    }
  }
}

}  // namespace

Size floor_div(const Size& a, const Size& b) {
  if (b == 0) fail("the size ", a, " is divided by zero");
  if (b.is_constant() && b.value() < 0) return floor_div(-a, -b);
  if (b.is_constant()) return a.is_constant() ? floor_quotient(a.value(), b.value()) : divide_by_constant(a, b.value());
  if (const auto exact = exact_div(a, b)) return *exact;
  const Interval numerator = bounds(a);
  const bool is_non_negative = numerator.low >= 0 && bounds(b).low >= 0;
  if (is_non_negative && always_at_least(b, a + 1)) return 0;
  return make_atom(Kind::Quotient, a, b, is_non_negative ? Interval{0, numerator.high} : Interval{});
}

Size floor_mod(const Size& a, const Size& b) { return a - b * floor_div(a, b); }

Size ceil_div(const Size& a, const Size& b) { return bounds(b).low > 0 ? floor_div(a + b - 1, b) : -floor_div(-a, b); }

Size min(const Size& a, const Size& b) { return extremum(Kind::Min, a, b); }

Size max(const Size& a, const Size& b) { return extremum(Kind::Max, a, b); }

Size substitute(const Size& size, const Substitution& lookup) {
  Size result = size.offset();
  for (const Term& term : size.terms()) {
    Size product = term.coefficient;
    for (const AtomPtr& factor : term.factors) product = product * substitute_atom(factor, lookup);
    result = result + product;
  }
  return result;
}

std::vector<Size> leaves(const Size& size) {
  std::vector<Size> found;
  collect_leaves(size, found);
  return found;
}

}  // namespace circlet
