#include "ir/size_search.h"

#include <algorithm>
#include <array>

namespace circlet {
namespace {

// substitute() gives the same, but builds an expression at every step, which is too slow for counting upwards.
std::optional<int64_t> atom_value_at(const Atom& atom, const SymbolSizes& sizes) {
  if (atom.is_leaf()) {
    const auto found = sizes.find(atom.name);
    return found == sizes.end() ? std::nullopt : std::optional(found->second);
  }
  const std::optional<int64_t> left = value_at(atom.left, sizes);
  const std::optional<int64_t> right = value_at(atom.right, sizes);
  if (!left || !right) return std::nullopt;
  if (atom.kind == Atom::Kind::Min) return std::min(*left, *right);
  if (atom.kind == Atom::Kind::Max) return std::max(*left, *right);
  if (*right == 0 || *left == INT64_MIN) return std::nullopt;
  const bool rounds_up = *left % *right != 0 && (*left < 0) != (*right < 0);
  return *left / *right - (rounds_up ? 1 : 0);
}

bool is_known_condition(const Condition& condition) { return condition.left.is_known() && condition.right.is_known(); }

bool is_broken_at(const Condition& condition, const SymbolSizes& sizes) {
  if (!is_known_condition(condition)) {
    // The bounds of what depends on data may still rule it out.
    const Substitution lookup = [&](const Atom& atom) { return std::optional<Size>(atom_value_at(atom, sizes)); };
    try {
      return condition.substituted(lookup).never_holds();
    } catch (const Error&) {
      return true;  // It divides by zero.
    }
  }
  const std::optional<int64_t> left = value_at(condition.left, sizes);
  const std::optional<int64_t> right = value_at(condition.right, sizes);
  if (!left || !right) return true;
  switch (condition.relation) {
    case Condition::Relation::Equal:
      return *left != *right;
    case Condition::Relation::AtLeast:
      return *left < *right;
    case Condition::Relation::EqualOrLeftIsOne:
      return *left != *right && *left != 1;
    case Condition::Relation::Broadcasts:
      return *left != *right && *left != 1 && *right != 1;
  }
}

int64_t count_broken(std::span<const Condition> conditions, const SymbolSizes& sizes) {
  return std::ranges::count_if(conditions, [&](const Condition& condition) { return is_broken_at(condition, sizes); });
}

std::set<std::string> symbols_in(const Condition& condition) {
  std::set<std::string> names;
  for (const Size& side : {condition.left, condition.right}) {
    for (const Size& leaf : leaves(side)) names.insert(leaf.atom()->name);
  }
  return names;
}

}  // namespace

std::optional<int64_t> value_at(const Size& size, const SymbolSizes& sizes) {
  int64_t sum = size.offset();
  for (const Term& term : size.terms()) {
    int64_t product = term.coefficient;
    for (const AtomPtr& factor : term.factors) {
      const std::optional<int64_t> value = atom_value_at(*factor, sizes);
      if (!value || __builtin_mul_overflow(product, *value, &product)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
  }
  return sum;
}

// One search, and the best sizes that it has seen.
class SizeSearch::Attempt {
 public:
  Attempt(const SizeSearch& search, const SymbolSizes& given) : search_(search), given_(given) {
    // The first axis of several is taken for a batch.
    for (const Value input : search.graph_.inputs()) {
      for (int64_t axis = 0; input.has_rank() && axis < input.rank(); ++axis) {
        for (const Size& leaf : leaves(input.size(axis))) {
          const std::string& symbol = leaf.atom()->name;
          if (!given.contains(symbol)) free_.insert(symbol);
          if (axis == 0 && input.rank() > 1) batches_.insert(symbol);
        }
      }
    }
  }

  const SymbolSizes& best() const { return best_; }
  bool is_over() const { return fewest_ == Breaks{} || free_.empty() || budget_ <= 0; }

  // One size for all open axes but the batch, and then another for each in turn.
  void try_usual(std::span<const int64_t> usual_sizes) {
    for (const int64_t usual : usual_sizes) {
      SymbolSizes sizes = given_;
      for (const std::string& symbol : free_) sizes[symbol] = batches_.contains(symbol) ? 1 : usual;
      consider(sizes);
      if (is_over()) return;
    }
    for (const std::string& symbol : free_) {
      for (const int64_t usual : usual_sizes) {
        if (is_over()) return;
        SymbolSizes sizes = best_;
        sizes[symbol] = usual;
        consider(sizes);
      }
    }
  }

  // Most conditions are on one symbol. For the rest, equal sizes are the likeliest answer, as in a square image.
  void count_to_meet(std::span<const Condition> conditions) {
    std::map<std::string, std::vector<const Condition*>> alone;
    std::map<std::string, std::vector<const Condition*>> involving;
    std::vector<const Condition*> all;
    std::set<std::string> entangled;
    for (const Condition& condition : conditions) {
      std::set<std::string> symbols = symbols_in(condition);
      std::erase_if(symbols, [&](const std::string& symbol) { return !free_.contains(symbol); });
      if (symbols.empty() || !is_known_condition(condition)) continue;
      all.push_back(&condition);
      if (symbols.size() == 1) alone[*symbols.begin()].push_back(&condition);
      for (const std::string& symbol : symbols) involving[symbol].push_back(&condition);
    }

    SymbolSizes sizes = best_;
    for (const auto& [symbol, own] : alone) count_up(sizes, {symbol}, own);
    consider(sizes);

    for (const Condition* condition : all) {
      if (is_broken_at(*condition, sizes)) entangled.merge(symbols_in(*condition));
    }
    std::erase_if(entangled, [&](const std::string& symbol) { return !free_.contains(symbol); });
    std::set<std::string> together = entangled;
    std::erase_if(together, [&](const std::string& symbol) { return batches_.contains(symbol); });
    if (together.size() > 1) {
      count_up(sizes, together, all);
      consider(sizes);
    }
    for (const std::string& symbol : entangled) {
      if (is_over()) return;
      sizes = best_;
      count_up(sizes, {symbol}, involving[symbol]);
      consider(sizes);
    }
  }

 private:
  using Breaks = std::array<int64_t, 3>;

  void consider(const SymbolSizes& sizes) {
    const Breaks breaks{count_broken(search_.required_, sizes), count_broken(search_.in_subgraphs_, sizes),
                        count_broken(search_.wishes_, sizes)};
    budget_ -= std::ssize(search_.required_) + std::ssize(search_.in_subgraphs_) + std::ssize(search_.wishes_);
    budget_ -= std::ssize(sizes);
    if (breaks >= fewest_) return;
    fewest_ = breaks;
    best_ = sizes;
  }

  // Gives the symbols the smallest number that meets the conditions, if they need one and there is one.
  void count_up(SymbolSizes& sizes, const std::set<std::string>& symbols, std::vector<const Condition*> conditions) {
    constexpr int64_t kLargest = 1 << 16;
    SymbolSizes before;
    for (const std::string& symbol : symbols) before[symbol] = sizes.at(symbol);
    for (int64_t next = 1; next <= kLargest + 1 && !is_over(); ++next) {
      const auto broken = std::ranges::find_if(conditions, [&](const Condition* condition) {
        --budget_;
        return is_broken_at(*condition, sizes);
      });
      if (broken == conditions.end()) return;
      // It is the likeliest to rule out the next number too.
      std::iter_swap(conditions.begin(), broken);
      for (const std::string& symbol : symbols) sizes[symbol] = next;
    }
    for (const auto& [symbol, number] : before) sizes[symbol] = number;
  }

  const SizeSearch& search_;
  const SymbolSizes& given_;
  std::set<std::string> free_, batches_;
  SymbolSizes best_;
  Breaks fewest_{INT64_MAX};
  int64_t budget_ = 1'000'000;  // In conditions tested and sizes copied.
};

SizeSearch::SizeSearch(const Model& model) : graph_(model.main()) {
  for (const Graph& graph : model.graphs)
    (&graph == &graph_ ? required_ : in_subgraphs_).append_range(graph.conditions.recorded());
}

SymbolSizes SizeSearch::choose(const SymbolSizes& given, std::span<const int64_t> usual_sizes) const {
  Attempt attempt(*this, given);
  attempt.try_usual(usual_sizes);
  std::vector<Condition> conditions;
  for (const std::vector<Condition>* more : {&required_, &in_subgraphs_, &wishes_}) {
    conditions.append_range(*more);
    if (!more->empty() && !attempt.is_over()) attempt.count_to_meet(conditions);
  }
  return attempt.best();
}

bool SizeSearch::allows(const SymbolSizes& sizes) const { return count_broken(required_, sizes) == 0; }

}  // namespace circlet
