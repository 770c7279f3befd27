// Where two sizes must agree and may not, a condition is recorded. Where they cannot, it is an error.
#pragma once

#include <map>
#include <set>
#include <string_view>

#include "ir/sizes/shape.h"

namespace circlet {

struct Condition {
  enum class Relation : uint8_t { Equal, AtLeast, EqualOrLeftIsOne, Broadcasts };

  Relation relation;
  Size left, right;
  std::string subject;   // What the sizes are: "axis 2", "the channels of the input and the filter".
  uint32_t source_node;  // Index into Model::source_nodes.
  // It has raised a symbol's lower bound. It must then stay on record although it seems to hold, since that bound is
  // the only reason why it does.
  bool raised_bound = false;

  bool always_holds() const;
  bool never_holds() const;
  Condition substituted(const Substitution& lookup) const;
  // A sentence on why it does not hold.
  std::string complaint() const;
};

// A condition that cannot hold.
struct Mismatch : Error {
  explicit Mismatch(const Condition& condition) : Error(condition.complaint()) {}
};

// Names the sizes for a message. It stays unformatted until one is needed.
struct Subject {
  Subject(const char* words) : text(words) {}  // NOLINT(google-explicit-constructor)
  // "axis 2"
  static Subject axis(int64_t index);

  const char* text;
  int64_t index = -1;
};

class Conditions {
 public:
  // Each throws Mismatch if the condition cannot hold. equal() returns the simpler of the two sizes.
  Size equal(const Size& a, const Size& b, Subject subject);
  void at_least(const Size& size, const Size& least, Subject subject);
  // The common size or shape under NumPy's broadcasting.
  Size broadcast(const Size& a, const Size& b, Subject subject);
  Shape broadcast(const Shape& a, const Shape& b);

  const std::vector<Condition>& recorded() const { return recorded_; }
  // Puts sizes in for symbols, and drops the conditions that then hold. Throws Mismatch if one cannot.
  void substitute(const Substitution& lookup);
  // From now on a condition is only checked. A rewrite asks nothing new of the inputs, and may be given up.
  void stop_recording() { is_recording_ = false; }

  uint32_t source_node = 0;  // The one that new conditions are put down to.
  // Whether the conditions bind every run, so that a symbol's lower bound may be raised to meet them. Those of a
  // branch or a loop's body do not.
  bool unconditional = false;

 private:
  void require(Condition::Relation relation, const Size& left, const Size& right, Subject subject);

  // Equal for conditions that say the same, as `h == w` and `h + 1 == w + 1` do.
  struct Key {
    explicit Key(const Condition& condition);
    bool operator<(const Key& other) const;

    Condition::Relation relation;
    Size left, right;
  };

  std::vector<Condition> recorded_;
  std::set<Key> known_;  // Of the recorded conditions.
  bool is_recording_ = true;
};

}  // namespace circlet
