// Numbers for a model's open sizes that meet its conditions: for a trial run, and for a file's default shapes.
//
// The conditions are arbitrary expressions, so this is a search with a budget, and may fail. It tries the caller's
// usual sizes, and then counts upwards: `height % 14 == 0` and `height >= 20` give 28.
#pragma once

#include "ir/model.h"

namespace circlet {

using SymbolSizes = std::map<std::string, int64_t>;

// Absent if the size depends on anything else, overflows, or divides by zero.
std::optional<int64_t> value_at(const Size& size, const SymbolSizes& sizes);

class SizeSearch {
 public:
  explicit SizeSearch(const Model& model);

  // Adds a condition that counts for less than any of the model's.
  void prefer(Condition condition) { wishes_.push_back(std::move(condition)); }

  // `given`, and a number for each other symbol of the inputs. If none are found that meet every condition, those
  // that break the fewest.
  SymbolSizes choose(const SymbolSizes& given, std::span<const int64_t> usual_sizes) const;

  // Whether the main graph's conditions hold, as far as the sizes tell.
  bool allows(const SymbolSizes& sizes) const;

 private:
  class Attempt;

  const Graph& graph_;
  // By falling importance. Those of subgraphs count too, since it is not known which branch will be taken.
  std::vector<Condition> required_, in_subgraphs_, wishes_;
};

}  // namespace circlet
