#include "formats/circle/default_sizes.h"

#include "support/limits.h"

namespace circlet::circle {
namespace {

// The search counts upwards from here.
constexpr int64_t kSmallest[] = {1};

SymbolSizes stored_symbol_sizes(const Model& model) {
  SymbolSizes sizes;
  for (const auto& [size, number] : model.default_sizes) {
    if (size.is_known()) sizes.emplace(size.atom()->name, number);
  }
  return sizes;
}

// An empty tensor breaks no condition, but many kernels refuse one. Some, such as the part of a sequence beyond a
// limit, stay empty until the inputs are large, and those are left so.
void prefer_no_empty_tensors(SizeSearch& search, const Graph& graph, const SymbolSizes& smallest) {
  constexpr int64_t kRoomy = 64;
  SymbolSizes roomy = smallest;
  for (auto& entry : roomy) entry.second = std::max(entry.second, kRoomy);
  std::set<Size, SizeOrder> sizes;
  for (const Node* node : graph.schedule()) {
    for (const Value output : node->outputs()) {
      if (output.has_rank()) sizes.insert_range(output.shape());
    }
  }
  for (const Size& size : sizes) {
    if (!size.is_constant() && size.is_known() && value_at(size, roomy).value_or(0) > 0)
      search.prefer({.relation = Condition::Relation::AtLeast, .left = size, .right = 1});
  }
}

SymbolSizes working_sizes(const Model& model) {
  const SymbolSizes stored = stored_symbol_sizes(model);
  SizeSearch search(model);
  SymbolSizes sizes = search.choose(stored, kSmallest);
  if (sizes == stored && search.allows(sizes)) return sizes;

  prefer_no_empty_tensors(search, model.main(), sizes);
  sizes = search.choose(stored, kSmallest);
  if (search.allows(sizes) || stored.empty()) return sizes;

  // TensorFlow's converter stores 1 whether that works or not. Only the numbers that must change do.
  SymbolSizes repaired = search.choose({}, kSmallest);
  if (!search.allows(repaired)) return sizes;
  for (const auto& [symbol, number] : stored) {
    const int64_t chosen = std::exchange(repaired[symbol], number);
    if (!search.allows(repaired)) repaired[symbol] = chosen;
  }
  return repaired;
}

}  // namespace

DefaultSizes::DefaultSizes(const Model& model) : model_(model), symbols_(working_sizes(model)) {}

int32_t DefaultSizes::of(const Size& size) const {
  if (size.is_constant()) return static_cast<int32_t>(size.value());
  const auto stored = size.is_known() ? model_.default_sizes.end() : model_.default_sizes.find(size);
  const int64_t number = stored != model_.default_sizes.end() ? stored->second : value_at(size, symbols_).value_or(1);
  return number >= 0 && number <= limits::kDimension ? static_cast<int32_t>(number) : 1;
}

}  // namespace circlet::circle
