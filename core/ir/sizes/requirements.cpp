#include "ir/sizes/requirements.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace circlet {
namespace {

using Relation = Condition::Relation;

// Conditions that need a longer search than this are shown as they are.
constexpr int64_t kLongestSearch = 1 << 15;

// Divides an equation by the factors that all its terms share and that cannot be 0: a batch size, say.
Condition reduced(Condition condition) {
  if (condition.relation == Relation::EqualOrLeftIsOne && never_equal(condition.left, 1))
    condition.relation = Relation::Equal;
  for (const auto& [capped, size] :
       {std::pair(condition.left, condition.right), std::pair(condition.right, condition.left)}) {
    const Atom* atom = condition.relation == Relation::AtLeast ? nullptr : capped.atom();
    if (atom && atom->kind == Atom::Kind::Min && atom->left == size && always_at_least(atom->right, 2)) {
      return {Relation::AtLeast, atom->right, size, condition.subject, condition.source_node};
    }
  }
  if (condition.relation != Relation::Equal) return condition;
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
    if (left && right && bounds(factor).low > 0) std::tie(condition.left, condition.right) = std::pair(*left, *right);
  }
  return condition;
}

std::string literal_text(const Condition& condition) {
  const Relation relation = condition.relation;
  const Size& left = condition.left;
  const Size& right = condition.right;
  if (relation == Relation::AtLeast) return left.is_constant() ? cat(right, " <= ", left) : cat(left, " >= ", right);
  if (relation == Relation::EqualOrLeftIsOne) return cat(left, " in (1, ", right, ")");
  if (relation == Relation::Broadcasts) return cat(left, " == ", right, " or 1 in (", left, ", ", right, ")");
  for (const Term& term : right.terms()) {
    const Atom& atom = *term.factors.back();
    if (atom.kind == Atom::Kind::Quotient && floor_mod(atom.left, atom.right) == left - right)
      return cat("(", atom.left, ") % (", atom.right, ") == 0");
  }
  return left.is_constant() ? cat(right, " == ", left) : cat(left, " == ", right);
}

// How far one must look to see all that a size does: past its constants, and then a whole period.
struct Reach {
  int64_t period = 1;
  int64_t inner_offset = 0;  // Added to the symbol itself.
  int64_t outer_offset = 0;  // Added after a division, so that each unit is worth a period.

  void include(const Size& size, int64_t divisor = 1) {
    const auto capped = [](int64_t number) {
      return std::min(std::abs(std::max(number, -kLongestSearch)), kLongestSearch);
    };
    period = capped(std::lcm(period, divisor));
    const bool is_inner = divisor > 1 && std::cmp_equal(size.complexity(), size.terms().size());
    int64_t& offset = is_inner ? inner_offset : outer_offset;
    offset = std::max(offset, capped(size.offset()));
    for (const Term& term : size.terms()) {
      for (const AtomPtr& atom : term.factors) {
        const bool divides = atom->kind == Atom::Kind::Quotient;
        if (divides && !atom->right.is_constant()) period = kLongestSearch;
        include(atom->left,
                divides && atom->right.is_constant() ? capped(capped(atom->right.value()) * divisor) : divisor);
        if (!divides) include(atom->right, divisor);
      }
    }
  }
  int64_t search() const { return 2 * inner_offset + (2 * outer_offset + 4) * period; }
};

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
  return cat(run_starts[0] == 0 ? symbol : cat("(", symbol, " + ", period - run_starts[0], ")"), " % ", period, " < ",
             residues.size());
}

// The conditions on one symbol, tried on every size from 1 to `last`.
class Survey {
 public:
  Survey(std::string symbol, const std::vector<Condition>& conditions, int64_t last)
      : symbol_(std::move(symbol)), objections_(last + 1) {
    std::map<std::string, int64_t> sizes;
    for (int64_t size = 1; size <= last; ++size) {
      sizes[symbol_] = size;
      const auto failing =
          std::ranges::find_if(conditions, [&](const Condition& condition) { return fails_at(condition, sizes); });
      if (failing != conditions.end()) objections_[size] = failing->source_node;
    }
  }

  // False if no size was found to work, or the sizes that do follow no pattern.
  bool describe(int64_t period, std::vector<Requirement>& out) {
    const int64_t last = std::ssize(objections_) - 1;
    const Dims working = working_sizes(last + 1);
    if (working.empty()) return false;
    const bool bounded = working.back() <= last - period;
    if (bounded && working.size() <= 3) {
      add(out, working.size() == 1 ? cat(symbol_, " == ", working[0]) : cat(symbol_, " in (", join(working), ")"),
          working.back() + 1);
      return true;
    }
    const int64_t top = bounded ? working.back() : last;
    const int64_t sampled = std::max(working.front(), top - 2 * period + 1);
    int64_t step = 1;
    while (step < period && (period % step != 0 || pattern_start(top, step) > sampled)) ++step;
    const int64_t start = pattern_start(top, step);
    if (start + step > top + 1) return false;

    // Broadcasting lets a few tiny sizes through that the pattern does not.
    const Dims early = working_sizes(start);
    if (early.size() > 8 && std::ssize(early) != early.back()) return false;
    const std::string exceptions = early.empty() ? ""
                                   : std::ssize(early) == early.back()
                                       ? cat(" or ", symbol_, " <= ", early.back())
                                       : cat(" or ", symbol_, " in (", join(early), early.size() == 1 ? ",)" : ")");
    std::vector<bool> allowed(step);
    for (int64_t size = start; size < start + step; ++size) allowed[size % step] = works(size);
    for (int64_t size = start - 1; size >= 1; --size) {
      if (!allowed[size % step] || works(size)) continue;
      add(out, cat(symbol_, " >= ", *std::ranges::upper_bound(working, size), exceptions), size);
      break;
    }
    if (bounded) add(out, cat(symbol_, " <= ", top), top + step);
    if (step > 1) add(out, residues_text(symbol_, allowed) + exceptions, earliest_objection(top - step + 1, top));
    return true;
  }

 private:
  bool works(int64_t size) const { return !objections_[size]; }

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

  int64_t earliest_objection(int64_t first, int64_t last) const {
    const auto node = [](const std::optional<uint32_t>& objection) { return objection.value_or(UINT32_MAX); };
    return std::ranges::min_element(objections_.begin() + first, objections_.begin() + last + 1, {}, node) -
           objections_.begin();
  }

  void add(std::vector<Requirement>& out, std::string holds, int64_t failing_size) const {
    out.push_back({std::move(holds), objections_.at(failing_size).value_or(0), {symbol_}});
  }

  std::string symbol_;
  std::vector<std::optional<uint32_t>> objections_;  // For each size, the first node that refuses it.
};

// Each symbol's divisibility, as a substitution under which what follows from it simplifies away.
bool follows_from(const Condition& condition, const std::map<std::string, Size>& multiples) {
  return condition
      .substituted([&](const Atom& atom) {
        const auto found = multiples.find(atom.name);
        return found == multiples.end() ? std::nullopt : std::optional(found->second);
      })
      .always_holds();
}

// The symbol as step * k + first, if the sizes that pass its conditions are among those.
std::optional<Size> as_progression(const std::string& symbol, const std::vector<Condition>& conditions, int64_t last) {
  int64_t first = 0;
  int64_t step = 0;
  for (int64_t size = 1; size <= last; ++size) {
    if (std::ranges::any_of(conditions,
                            [&](const Condition& condition) { return fails_at(condition, {{symbol, size}}); }))
      continue;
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
  std::vector<Condition> literal;
  for (const Condition& recorded : conditions) {
    if (!recorded.left.is_known() || !recorded.right.is_known()) continue;
    const Condition condition = reduced(recorded);
    const std::vector<std::string> symbols = symbols_of(condition);
    (symbols.size() == 1 ? by_symbol[symbols[0]] : literal).push_back(condition);
  }

  std::vector<Requirement> result;
  std::map<std::string, Size> progressions;
  const bool has_joint = !literal.empty();
  for (const auto& [symbol, own] : by_symbol) {
    Reach reach;
    for (const Condition& condition : own) {
      reach.include(condition.left);
      reach.include(condition.right);
    }
    if (reach.search() > kLongestSearch || !Survey(symbol, own, reach.search()).describe(reach.period, result)) {
      literal.append_range(own);
    } else if (const auto progression = has_joint ? as_progression(symbol, own, reach.search()) : std::nullopt) {
      progressions[symbol] = *progression;
    }
  }
  std::set<std::string> shown;
  for (const Condition& condition : literal) {
    const bool implied = symbols_of(condition).size() > 1 && follows_from(condition, progressions);
    if (!implied && shown.insert(literal_text(condition)).second)
      result.push_back({literal_text(condition), condition.source_node, symbols_of(condition)});
  }
  return result;
}

}  // namespace circlet
