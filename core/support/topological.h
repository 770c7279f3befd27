#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace circlet {

// The items 0 to needs.size() - 1, each after those it needs and otherwise in their own order.
// `on_cycle` is given an item on a cycle, and must throw.
std::vector<size_t> topological_order(const std::vector<std::vector<size_t>>& needs,
                                      const std::function<void(size_t)>& on_cycle);

}  // namespace circlet
