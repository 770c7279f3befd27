#include "passes/layout/reshape_order.h"

#include <algorithm>

namespace circlet::passes {
namespace {

// Neighbouring axes before a reshape, and those after it, that hold the same elements.
struct AxisGroup {
  Dims before, after;
};

// Walks over the axes of a shape, and skips those of size 1, which belong to no group.
class AxisWalk {
 public:
  explicit AxisWalk(const Shape& shape) : shape_(shape) { skip_ones(); }

  bool is_done() const { return next_ == shape_.size(); }
  // Of the axes taken since start_group().
  const Size& elements() const { return elements_; }
  void start_group() { elements_ = 1; }

  // Adds the next axis to `group`. Fails if there is none, or if it is empty.
  bool take(Dims& group) {
    if (is_done() || shape_[next_] == 0) return false;
    elements_ = elements_ * shape_[next_];
    group.push_back(static_cast<int64_t>(next_));
    ++next_;
    skip_ones();
    return true;
  }

 private:
  void skip_ones() {
    while (!is_done() && shape_[next_] == 1) ++next_;
  }

  const Shape& shape_;
  size_t next_ = 0;
  Size elements_ = 1;
};

// The smallest such groups, in order. Absent if the sizes do not show them.
std::optional<std::vector<AxisGroup>> groups_of(const Shape& from, const Shape& to) {
  std::vector<AxisGroup> groups;
  AxisWalk before(from);
  AxisWalk after(to);
  while (!before.is_done() || !after.is_done()) {
    AxisGroup& group = groups.emplace_back();
    before.start_group();
    after.start_group();
    do {
      const bool before_has_fewer = exact_div(after.elements(), before.elements()).has_value();
      const bool has_taken = before_has_fewer ? before.take(group.before) : after.take(group.after);
      if (!has_taken) return std::nullopt;
    } while (before.elements() != after.elements());
  }
  return groups;
}

}  // namespace

std::optional<Permutation> through_reshape(const Shape& from, const Shape& to, const Permutation& in) {
  const auto groups = groups_of(from, to);
  if (!groups) return std::nullopt;
  Permutation order = in;
  std::erase_if(order, [&](int64_t axis) { return from[axis] == 1; });

  // `order` must be made of whole groups. The result has the same groups in the same sequence.
  Permutation out;
  for (std::span<const int64_t> rest = order; !rest.empty();) {
    const auto group =
        std::ranges::find(*groups, rest.front(), [](const AxisGroup& each) { return each.before.at(0); });
    if (group == groups->end() || rest.size() < group->before.size()) return std::nullopt;
    if (!std::ranges::equal(group->before, rest.first(group->before.size()))) return std::nullopt;
    rest = rest.subspan(group->before.size());
    out.append_range(group->after);
  }
  // An axis of size 1 may go anywhere. A batch stays first, and any other goes before the axis that followed it.
  for (int64_t axis = std::ssize(to) - 1; axis >= 0; --axis) {
    if (to[axis] == 1) out.insert(axis == 0 ? out.begin() : std::ranges::find(out, axis + 1), axis);
  }
  return out;
}

}  // namespace circlet::passes
