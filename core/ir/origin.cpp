#include "ir/origin.h"

#include <algorithm>

#include "support/text.h"

namespace circlet {
namespace {

constexpr std::string_view kTransposedMark = "/transposed_";

}  // namespace

TensorOrigin TensorOrigin::transposed(const Permutation& permutation) const {
  if (name.empty()) return {};
  const Permutation total = axis_order.empty() ? permutation : compose(axis_order, permutation);
  return {name, is_identity(total) ? Permutation() : total};
}

void NodeOrigin::add(std::span<const uint32_t> source_nodes) {
  // Only the latest are kept, since folding a long chain would otherwise take quadratic time.
  constexpr size_t kMostNodes = 64;
  std::vector<uint32_t> merged;
  std::ranges::set_union(all, source_nodes, std::back_inserter(merged));
  if (merged.size() > kMostNodes) merged.erase(merged.begin(), merged.end() - kMostNodes);
  if (main && *main < merged.front()) merged.front() = *main;
  all = std::move(merged);
}

std::string to_stored_name(const TensorOrigin& origin) {
  return origin.axis_order.empty() ? origin.name : cat(origin.name, kTransposedMark, join(origin.axis_order, ""));
}

TensorOrigin from_stored_name(std::string_view name) {
  const size_t mark = name.rfind(kTransposedMark);
  if (mark == std::string_view::npos) return {std::string(name), {}};
  Permutation order;
  for (const char digit : name.substr(mark + kTransposedMark.size())) order.push_back(digit - '0');
  if (!is_permutation(order)) return {std::string(name), {}};
  return {std::string(name.substr(0, mark)), order};
}

}  // namespace circlet
