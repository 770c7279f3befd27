#include "ir/interface_change.h"

#include <ranges>

#include "ir/constants/constant.h"

namespace circlet {
namespace {

// An array of another rank stays as it is, for the comparison to report.
Array with_axes_in(const Array& array, const Permutation& order) {
  return array.rank() == std::ssize(order) ? Constant(array).transposed(order).load() : array;
}

}  // namespace

Array to_changed_port(const InterfaceChanges& changes, Side side, size_t position, Array array) {
  for (const InterfaceChange& change : changes) {
    if (change.side != side || change.position != position) continue;
    if (const auto* transposed = std::get_if<InterfaceChange::Transposed>(&change.what))
      array = with_axes_in(array, transposed->order);
    if (const auto* retyped = std::get_if<InterfaceChange::Retyped>(&change.what)) array = array.cast(retyped->to);
    if (std::holds_alternative<InterfaceChange::AxisAdded>(change.what) && array.rank() == 0)
      array = array.reshaped({1});
  }
  return array;
}

Array to_source_port(const InterfaceChanges& changes, Side side, size_t position, Array array) {
  for (const InterfaceChange& change : std::views::reverse(changes)) {
    if (change.side != side || change.position != position) continue;
    if (const auto* transposed = std::get_if<InterfaceChange::Transposed>(&change.what))
      array = with_axes_in(array, inverse(transposed->order));
    if (const auto* retyped = std::get_if<InterfaceChange::Retyped>(&change.what)) array = array.cast(retyped->from);
    if (std::holds_alternative<InterfaceChange::AxisAdded>(change.what) && array.count() == 1)
      array = array.reshaped({});
  }
  return array;
}

}  // namespace circlet
