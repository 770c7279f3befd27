// Conditions become requirements in three steps:
//
//   1. Simplify each: `batch * h == batch * 8` is `h == 8`.
//   2. For each symbol, try the conditions that are about it alone on the sizes 1, 2, 3 and so on. Describe the sizes
//      that pass by a minimum, a maximum and their residues.
//   3. Print the other conditions as they are, unless step 2 implies them.
#include "ir/sizes/requirements.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace circlet {
namespace {

using Relation = Condition::Relation;

// Conditions that need a longer search than this are shown as they are.
constexpr int64_t kLongestSearch = 1 << 15;

// The `limit` of a size that is min(size, limit), if that is at least 2. Otherwise null.
const Size* limit_on(const Size& size, const Size& minimum) {
  const Atom* atom = minimum.atom();
  const bool matches = atom && atom->kind == Atom::Kind::Min && atom->left == size && always_at_least(atom->right, 2);
  return matches ? &atom->right : nullptr;
}

// Divides an equation by the factors that all its terms share and that cannot be 0: a batch size, say.
Condition without_common_factors(Condition condition) {
  const Size& side = condition.left.is_constant() ? condition.right : condition.left;
  const Term first = side.terms().front();
  std::vector<Size> factors(first.factors.begin(), first.factors.end());
  int64_t common = std::gcd(condition.left.offset(), condition.right.offset());
  for (const Size& size : {condition.left, condition.right}) {
    for (const Term& term : size.terms()) common = std::gcd(common, term.coefficient);
  }
  factors.emplace_back(common);
  for (const Size& factor : factors) {
    const auto left = exact_div(condition.left, factor);
    const auto right = exact_div(condition.right, factor);
    if (!left || !right || bounds(factor).low <= 0) continue;
    condition.left = *left;
    condition.right = *right;
  }
  return condition;
}

Condition simplified(Condition condition) {
  if (condition.relation == Relation::AtLeast) return condition;
  if (condition.relation == Relation::EqualOrLeftIsOne && never_equal(condition.left, 1))
    condition.relation = Relation::Equal;
  // min(length, 512) == length, as a slice of a table of positions gives, is length <= 512.
  for (const auto& [minimum, size] :
       {std::pair(condition.left, condition.right), std::pair(condition.right, condition.left)}) {
    if (const Size* limit = limit_on(size, minimum)) {
      return {.relation = Relation::AtLeast,
              .left = *limit,
              .right = size,
              .subject = condition.subject,
              .source_node = condition.source_node};
    }
  }
  return condition.relation == Relation::Equal ? without_common_factors(condition) : condition;
}

// The condition as it is, in Python's syntax.
std::string literal_text(const Condition& condition) {
  const Relation relation = condition.relation;
  const Size& left = condition.left;
  const Size& right = condition.right;
  if (relation == Relation::AtLeast) return left.is_constant() ? cat(right, " <= ", left) : cat(left, " >= ", right);
  if (relation == Relation::EqualOrLeftIsOne) return cat(left, " in (1, ", right, ")");
  if (relation == Relation::Broadcasts) return cat(left, " == ", right, " or 1 in (", left, ", ", right, ")");
  // a == b * (a // b) reads better as a % b == 0.
  for (const Term& term : right.terms()) {
    const Atom& atom = *term.factors.back();
    if (atom.kind == Atom::Kind::Quotient && floor_mod(atom.left, atom.right) == left - right)
      return cat("(", atom.left, ") % (", atom.right, ") == 0");
  }
  return left.is_constant() ? cat(right, " == ", left) : cat(left, " == ", right);
}

// How many sizes must be tried to see all that some conditions do: enough to get past their constants, and then a few
// periods. `(h + 3) // 4 - 2` has the period 4, the inner offset 3 and the outer offset 2.
struct SearchRange {
  int64_t period = 1;
  int64_t inner_offset = 0;  // Added to the symbol itself.
  int64_t outer_offset = 0;  // Added after a division, so that each unit is worth a period.

  // `divisor` is the product of the divisions that `size` lies within.
  void include(const Size& size, int64_t divisor = 1) {
    period = capped(std::lcm(period, divisor));
    const bool is_linear = std::cmp_equal(size.complexity(), size.terms().size());
    int64_t& offset = divisor > 1 && is_linear ? inner_offset : outer_offset;
    offset = std::max(offset, capped(size.offset()));
    for (const Term& term : size.terms()) {
      for (const AtomPtr& atom : term.factors) include_operands(*atom, divisor);
    }
  }
  int64_t last() const { return 2 * inner_offset + (2 * outer_offset + 4) * period; }

 private:
  // The magnitude, kept small enough that no product overflows.
  static int64_t capped(int64_t number) { return std::abs(std::clamp(number, -kLongestSearch, kLongestSearch)); }

  void include_operands(const Atom& atom, int64_t divisor) {
    if (atom.kind != Atom::Kind::Quotient) {
      include(atom.left, divisor);
      include(atom.right, divisor);
    } else if (atom.right.is_constant()) {
      include(atom.left, capped(capped(atom.right.value()) * divisor));
    } else {
      period = kLongestSearch;  // A division by a symbol has no period.
      include(atom.left, divisor);
    }
  }
};

// `h % 4 == 0`, `h % 8 in (0, 3)`, or for one long run of residues `(h + 3) % 32 < 4`.
std::string residues_text(const std::string& symbol, const std::vector<bool>& allowed) {
  const int64_t period = std::ssize(allowed);
  Dims residues;
  Dims run_starts;
  for (int64_t residue = 0; residue < period; ++residue) {
    if (allowed[residue]) residues.push_back(residue);
    if (allowed[residue] && !allowed[(residue + period - 1) % period]) run_starts.push_back(residue);
  }
  if (residues.size() == 1) return cat(symbol, " % ", period, " == ", residues[0]);
  if (residues.size() <= 3 || run_starts.size() > 1) return cat(symbol, " % ", period, " in (", join(residues), ")");
  const std::string shifted = run_starts[0] == 0 ? symbol : cat("(", symbol, " + ", period - run_starts[0], ")");
  return cat(shifted, " % ", period, " < ", residues.size());
}

// The conditions on one symbol, tried on every size from 1 to `last`.
class Survey {
 public:
  Survey(std::string symbol, const std::vector<Condition>& conditions, int64_t last)
      : symbol_(std::move(symbol)), failing_node_(last + 1) {
    std::map<std::string, int64_t> sizes;
    for (int64_t size = 1; size <= last; ++size) {
      sizes[symbol_] = size;
      const auto failing =
          std::ranges::find_if(conditions, [&](const Condition& condition) { return fails_at(condition, sizes); });
      if (failing != conditions.end()) failing_node_[size] = failing->source_node;
    }
  }

  // Appends the requirements that describe the working sizes. False if there are none, or they follow no pattern.
  bool describe(int64_t period, std::vector<Requirement>& out) {
    constexpr size_t kMostListed = 3;
    constexpr size_t kMostExceptions = 8;
    const int64_t last = std::ssize(failing_node_) - 1;
    const Dims working = working_sizes(last + 1);
    if (working.empty()) return false;
    const bool has_maximum = working.back() <= last - period;
    if (has_maximum && working.size() <= kMostListed) {
      add(out, working.size() == 1 ? cat(symbol_, " == ", working[0]) : cat(symbol_, " in (", join(working), ")"),
          working.back() + 1);
      return true;
    }

    // The pattern is read off the largest sizes, and then followed downwards for as long as it holds.
    const int64_t top = has_maximum ? working.back() : last;
    const int64_t step = shortest_step(std::max(working.front(), top - 2 * period + 1), top, period);
    const int64_t start = pattern_start(top, step);
    if (start + step > top + 1) return false;
    std::vector<bool> allowed(step);
    for (int64_t size = start; size < start + step; ++size) allowed[size % step] = works(size);

    // Broadcasting lets a few tiny sizes through that the pattern does not.
    const Dims exceptions = working_sizes(start);
    if (exceptions.size() > kMostExceptions && !counts_from_one(exceptions)) return false;
    const std::string or_exceptions = exceptions_text(exceptions);

    // A minimum is needed only if some smaller size has an allowed residue and still fails.
    for (int64_t size = start - 1; size >= 1; --size) {
      if (!allowed[size % step] || works(size)) continue;
      add(out, cat(symbol_, " >= ", *std::ranges::upper_bound(working, size), or_exceptions), size);
      break;
    }
    if (has_maximum) add(out, cat(symbol_, " <= ", top), top + step);
    if (step > 1) add(out, residues_text(symbol_, allowed) + or_exceptions, failing_earliest(top - step + 1, top));
    return true;
  }

 private:
  bool works(int64_t size) const { return !failing_node_[size]; }

  // Whether the ascending sizes are 1, 2, 3 and so on, without a gap.
  static bool counts_from_one(const Dims& sizes) { return std::ssize(sizes) == sizes.back(); }

  std::string exceptions_text(const Dims& sizes) const {
    if (sizes.empty()) return "";
    if (counts_from_one(sizes)) return cat(" or ", symbol_, " <= ", sizes.back());
    return cat(" or ", symbol_, " in (", join(sizes), sizes.size() == 1 ? ",)" : ")");
  }

  Dims working_sizes(int64_t below) const {
    Dims sizes;
    for (int64_t size = 1; size < below; ++size) {
      if (works(size)) sizes.push_back(size);
    }
    return sizes;
  }

  // From where the sizes up to `top` repeat with this step.
  int64_t pattern_start(int64_t top, int64_t step) const {
    int64_t start = std::max<int64_t>(top - step + 1, 1);
    while (start > 1 && works(start - 1) == works(start - 1 + step)) --start;
    return start;
  }

  // The least divisor of `period` with which the sizes from `first` to `top` repeat.
  int64_t shortest_step(int64_t first, int64_t top, int64_t period) const {
    // A last run without a gap, such as 56 to 59 for `h // 4 == 14`, has no residues to tell.
    if (works(top) && pattern_start(top, 1) <= top - period + 1) return 1;
    for (int64_t step = 1; step < period; ++step) {
      if (period % step == 0 && pattern_start(top, step) <= first) return step;
    }
    return period;
  }

  // Of the sizes from `first` to `last`, the one that fails at the earliest node.
  int64_t failing_earliest(int64_t first, int64_t last) const {
    const auto position = [](const std::optional<uint32_t>& node) { return node.value_or(UINT32_MAX); };
    const auto begin = failing_node_.begin();
    return std::ranges::min_element(begin + first, begin + last + 1, {}, position) - begin;
  }

  // The requirement is put down to the node at which `failing_size` fails.
  void add(std::vector<Requirement>& out, std::string holds, int64_t failing_size) const {
    const uint32_t node = failing_node_.at(failing_size).value_or(0);
    out.push_back({.holds = std::move(holds), .source_node = node, .symbols = {symbol_}});
  }

  std::string symbol_;
  std::vector<std::optional<uint32_t>> failing_node_;  // For each size, the first source node that refuses it.
};

// Whether the condition holds once its symbols are replaced by their progressions. `h * w % 4 == 0` does if h and w
// are both even.
bool follows_from(const Condition& condition, const std::map<std::string, Size>& progressions) {
  const auto lookup = [&](const Atom& atom) {
    const auto found = progressions.find(atom.name);
    return found == progressions.end() ? std::nullopt : std::optional(found->second);
  };
  return condition.substituted(lookup).always_holds();
}

// An arithmetic progression that has every size that passes the conditions, with the symbol as its index from 1 on.
// For 4, 8, 12 and so on it is 4 * (h - 1) + 4.
std::optional<Size> as_progression(const std::string& symbol, const std::vector<Condition>& conditions, int64_t last) {
  int64_t first = 0;
  int64_t step = 0;
  for (int64_t size = 1; size <= last; ++size) {
    const auto fails = [&](const Condition& condition) { return fails_at(condition, {{symbol, size}}); };
    if (std::ranges::any_of(conditions, fails)) continue;
    if (first == 0) first = size;
    step = std::gcd(step, size - first);
  }
  return first == 0 ? std::nullopt : std::optional((Size::symbol(symbol) - 1) * step + first);
}

}  // namespace

std::vector<std::string> symbols_of(const Condition& condition) {
  std::vector<std::string> names;
  for (const Size& side : {condition.left, condition.right}) {
    for (const Size& leaf : leaves(side)) {
      if (leaf.is_known() && !std::ranges::contains(names, leaf.atom()->name)) names.push_back(leaf.atom()->name);
    }
  }
  return names;
}

bool fails_at(const Condition& condition, const std::map<std::string, int64_t>& sizes) {
  const Substitution lookup = [&](const Atom& atom) {
    const auto found = atom.kind == Atom::Kind::Symbol ? sizes.find(atom.name) : sizes.end();
    return found == sizes.end() ? std::nullopt : std::optional<Size>(found->second);
  };
  try {
    return Condition{condition.relation, substitute(condition.left, lookup), substitute(condition.right, lookup)}
        .never_holds();
  } catch (const Error&) {
    return true;  // A division by zero.
  }
}

std::vector<Requirement> requirements(const std::vector<Condition>& conditions) {
  std::map<std::string, std::vector<Condition>> by_symbol;
  std::vector<Condition> literal;  // To be printed as they are.
  for (const Condition& recorded : conditions) {
    if (!recorded.left.is_known() || !recorded.right.is_known()) continue;
    const Condition condition = simplified(recorded);
    const std::vector<std::string> symbols = symbols_of(condition);
    if (symbols.size() == 1)
      by_symbol[symbols[0]].push_back(condition);
    else
      literal.push_back(condition);
  }

  std::vector<Requirement> result;
  std::map<std::string, Size> progressions;
  const bool relates_symbols = !literal.empty();
  for (const auto& [symbol, own] : by_symbol) {
    SearchRange range;
    for (const Condition& condition : own) {
      range.include(condition.left);
      range.include(condition.right);
    }
    bool is_described = false;
    if (range.last() <= kLongestSearch) is_described = Survey(symbol, own, range.last()).describe(range.period, result);
    if (!is_described) {
      literal.append_range(own);
    } else if (relates_symbols) {
      if (const auto progression = as_progression(symbol, own, range.last())) progressions[symbol] = *progression;
    }
  }

  std::set<std::string> shown;
  for (const Condition& condition : literal) {
    const std::vector<std::string> symbols = symbols_of(condition);
    if (symbols.size() > 1 && follows_from(condition, progressions)) continue;
    const std::string text = literal_text(condition);
    const bool is_new = shown.insert(text).second;
    if (is_new) result.push_back({.holds = text, .source_node = condition.source_node, .symbols = symbols});
  }
  return result;
}

}  // namespace circlet
