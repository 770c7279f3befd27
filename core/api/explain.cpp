// A shape error names the sizes at the failing node, such as "26 and 25 must be equal", and not the input size behind
// them. To find that, the model is read again with the user's sizes left as symbols. A condition that fails at the
// user's sizes then shows which symbols are to blame, and trying their neighbours gives sizes that would work.
#include "api/explain.h"

#include <algorithm>

#include "ir/sizes/requirements.h"

namespace circlet {
namespace {

bool is_number_or_symbol(const Size& size) { return size.is_constant() || (size.atom() && size.atom()->is_leaf()); }

class Explainer {
 public:
  explicit Explainer(ModelFile::Opened opened) : opened_(std::move(opened)) {
    for (const auto& [symbol, given] : opened_.given) sizes_[symbol] = given.size;
    for (const Condition& condition : conditions()) {
      if (fails_at(condition, sizes_)) failing_.push_back(&condition);
    }
  }

  void explain(Model& model) {
    std::map<std::string, uint32_t> nodes;
    for (uint32_t i = 0; i < model.source_nodes.size(); ++i) nodes.try_emplace(model.source_nodes[i].name, i);
    for (const Condition* condition : failing_) {
      // One complaint for each size is enough: the later ones mostly follow from the first.
      const std::vector<std::string> symbols = given_symbols(*condition);
      if (std::ranges::any_of(symbols, [&](const std::string& symbol) { return blamed_.contains(symbol); })) continue;
      const auto node = nodes.find(opened_.model->source_nodes[condition->source_node].name);
      if (symbols.empty() || node == nodes.end()) continue;
      blamed_.insert_range(symbols);
      const std::string complaint = concrete_complaint(*condition);
      auto problem = std::ranges::find_if(model.problems, [&](const Problem& known) {
        return known.severity == Severity::Error && known.source_node == node->second && known.suggestions.empty();
      });
      if (problem == model.problems.end())
        problem = model.problems.insert(
            problem, {.severity = Severity::Error, .source_node = node->second, .message = complaint});
      add_cause(*problem, *condition, symbols);
    }
  }

 private:
  const std::vector<Condition>& conditions() const { return opened_.model->main().conditions.recorded(); }

  std::vector<std::string> given_symbols(const Condition& condition) const {
    std::vector<std::string> symbols = symbols_of(condition);
    std::erase_if(symbols, [&](const std::string& symbol) { return !sizes_.contains(symbol); });
    return symbols;
  }

  std::string concrete_complaint(const Condition& condition) const {
    try {
      const auto given_size = [&](const Atom& atom) {
        return sizes_.contains(atom.name) ? std::optional<Size>(sizes_.at(atom.name)) : std::nullopt;
      };
      return condition.substituted(given_size).complaint();
    } catch (const Error& error) {
      return error.what();
    }
  }

  // The nearest size below and the nearest above at which every condition on the symbol holds.
  Dims nearest(const std::string& symbol, const Condition& broken) const {
    constexpr int64_t kFurthest = 4096;
    std::vector<const Condition*> relevant{&broken};
    for (const Condition& condition : conditions()) {
      const std::vector<std::string> symbols = given_symbols(condition);
      // One that also fails through another size would rule out every value of this one.
      const bool shared_fault = symbols.size() > 1 && std::ranges::contains(failing_, &condition);
      if (std::ranges::contains(symbols, symbol) && !shared_fault) relevant.push_back(&condition);
    }
    std::map<std::string, int64_t> sizes = sizes_;
    const int64_t given = sizes_.at(symbol);
    Dims found;
    for (const int64_t step : {-1, 1}) {
      for (int64_t size = given + step; size >= 1 && std::abs(size - given) <= kFurthest; size += step) {
        sizes[symbol] = size;
        const auto fails = [&](const Condition* condition) { return fails_at(*condition, sizes); };
        if (std::ranges::any_of(relevant, fails)) continue;
        found.push_back(size);
        break;
      }
    }
    return found;
  }

  void add_cause(Problem& problem, const Condition& condition, const std::vector<std::string>& symbols) const {
    std::vector<std::string> causes;
    std::vector<std::string> remedies;
    for (const std::string& symbol : symbols) {
      const GivenSize& given = opened_.given.at(symbol);
      causes.push_back(cat(symbol, " = ", given.size, " (axis ", given.axis, " of input '", given.input, "')"));
      const Dims sizes = nearest(symbol, condition);
      problem.suggestions.push_back(
          {.input = given.input, .axis = given.axis, .symbol = symbol, .given = given.size, .sizes = sizes});
      if (!sizes.empty()) remedies.push_back(cat(symbol, " = ", join(sizes, " or ")));
    }
    if (is_number_or_symbol(condition.left) && is_number_or_symbol(condition.right))
      problem.message += ". That comes from ";
    else
      problem.message += cat(". The sizes are ", condition.left, " and ", condition.right, ", with ");
    problem.message += join(causes, " and ");
    if (!remedies.empty()) problem.message += cat(". Try ", join(remedies, ", or "));
  }

  ModelFile::Opened opened_;
  std::map<std::string, int64_t> sizes_;
  std::vector<const Condition*> failing_;
  std::set<std::string> blamed_;
};

}  // namespace

void explain_errors(Model& model, const ModelFile& file, const ShapeRequest& request) {
  const auto is_node_error = [](const Problem& problem) {
    return problem.severity == Severity::Error && problem.source_node;
  };
  if (request.empty() || std::ranges::none_of(model.problems, is_node_error)) return;
  Explainer(file.read_open(request)).explain(model);
}

}  // namespace circlet
