#include "ir/sizes/conditions.h"

#include <algorithm>

namespace circlet {
namespace {

using Relation = Condition::Relation;

// A known size is simpler than an unknown one, and then a short one than a long one. `a` wins a tie.
const Size& simpler(const Size& a, const Size& b) {
  const auto cost = [](const Size& size) { return std::pair(!size.is_known(), size.complexity()); };
  return cost(b) < cost(a) ? b : a;
}

// Raises the lower bound of the only symbol past the values that break the condition. Later rules can then prove
// more: that the height after a VALID convolution is not -1, say. Returns whether it rose.
bool raise_lower_bound(const Condition& condition) {
  constexpr int64_t kFurthest = 1 << 12;
  const std::vector<Size> symbols = leaves(condition.left - condition.right);
  if (symbols.size() != 1 || !symbols[0].is_known()) return false;
  const Atom& symbol = *symbols[0].atom();
  for (int64_t value = symbol.range.low; value < kFurthest; ++value) {
    const auto lookup = [&](const Atom& atom) {
      return atom.name == symbol.name ? std::optional<Size>(value) : std::nullopt;
    };
    if (condition.substituted(lookup).never_holds()) continue;
    const bool rises = value > symbol.range.low;
    symbol.range.low = value;
    return rises;
  }
  return false;
}

}  // namespace

bool Condition::always_holds() const {
  if (left == right) return true;
  switch (relation) {
    case Relation::Equal:
      return false;
    case Relation::AtLeast:
      return always_at_least(left, right);
    case Relation::EqualOrLeftIsOne:
      return left == 1;
    case Relation::Broadcasts:
      return left == 1 || right == 1;
  }
}

bool Condition::never_holds() const {
  switch (relation) {
    case Relation::Equal:
      return never_equal(left, right);
    case Relation::AtLeast:
      return always_at_least(right, left + 1);
    case Relation::EqualOrLeftIsOne:
      return never_equal(left, right) && never_equal(left, 1);
    case Relation::Broadcasts:
      return never_equal(left, right) && never_equal(left, 1) && never_equal(right, 1);
  }
}

Condition Condition::substituted(const Substitution& lookup) const {
  return {.relation = relation,
          .left = substitute(left, lookup),
          .right = substitute(right, lookup),
          .subject = subject,
          .source_node = source_node,
          .raised_bound = raised_bound};
}

std::string Condition::complaint() const {
  switch (relation) {
    case Relation::Equal:
      return cat(subject, ": ", left, " and ", right, " must be equal");
    case Relation::AtLeast:
      return cat(subject, ": ", left, " must be at least ", right);
    default:
      return cat(subject, ": ", left, " and ", right, " must be equal, or one of them 1");
  }
}

Subject Subject::axis(int64_t index) {
  Subject subject("axis");
  subject.index = index;
  return subject;
}

// Either side of a broadcast may be 1, so there no term can move to the other side.
Conditions::Key::Key(const Condition& condition)
    : relation(condition.relation), left(condition.left), right(condition.right) {
  if (relation != Relation::Equal && relation != Relation::AtLeast) return;
  left = left - right;
  right = 0;
}

bool Conditions::Key::operator<(const Key& other) const {
  if (relation != other.relation) return relation < other.relation;
  const std::strong_ordering by_left = compare(left, other.left);
  return by_left != 0 ? by_left < 0 : compare(right, other.right) < 0;
}

void Conditions::require(Relation relation, const Size& left, const Size& right, Subject subject) {
  Condition condition{.relation = relation, .left = left, .right = right, .source_node = source_node};
  if (condition.always_holds()) return;
  const Key key(condition);
  if (known_.contains(key)) return;
  condition.subject = subject.index < 0 ? subject.text : cat(subject.text, " ", subject.index);
  if (condition.never_holds()) throw Mismatch(condition);
  if (!is_recording_) return;
  known_.insert(key);
  if (unconditional && relation == Relation::AtLeast) condition.raised_bound = raise_lower_bound(condition);
  recorded_.push_back(std::move(condition));
}

void Conditions::substitute(const Substitution& lookup) {
  std::vector<Condition> remaining;
  for (const Condition& before : recorded_) {
    const Condition after = before.substituted(lookup);
    if (after.never_holds()) throw Mismatch(after);
    if (after.always_holds()) {
      const bool may_rest_on_own_bound = after.raised_bound && !(after.left - after.right).is_constant();
      if (!may_rest_on_own_bound) continue;
    }
    known_.insert(Key(after));
    remaining.push_back(after);
  }
  recorded_ = std::move(remaining);
}

Size Conditions::equal(const Size& a, const Size& b, Subject subject) {
  require(Relation::Equal, a, b, subject);
  return simpler(a, b);
}

void Conditions::at_least(const Size& size, const Size& least, Subject subject) {
  require(Relation::AtLeast, size, least, subject);
}

Size Conditions::broadcast(const Size& a, const Size& b, Subject subject) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  const bool a_may_be_one = !never_equal(a, 1);
  const bool b_may_be_one = !never_equal(b, 1);
  if (a_may_be_one && b_may_be_one) {
    require(Relation::Broadcasts, a, b, subject);
    // 0 and 1 broadcast to 0, so the maximum is right only if neither can be 0.
    return bounds(a).low > 0 && bounds(b).low > 0 ? max(a, b) : Size::unknown();
  }
  if (b_may_be_one) return broadcast(b, a, subject);
  require(Relation::EqualOrLeftIsOne, a, b, subject);
  return a_may_be_one ? b : simpler(a, b);
}

Shape Conditions::broadcast(const Shape& a, const Shape& b) {
  Shape result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const size_t axis = result.size() - back;
    const Size of_a = back <= a.size() ? a[a.size() - back] : 1;
    const Size of_b = back <= b.size() ? b[b.size() - back] : 1;
    result[axis] = broadcast(of_a, of_b, Subject::axis(static_cast<int64_t>(axis)));
  }
  return result;
}

}  // namespace circlet
