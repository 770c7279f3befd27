// The record of how a model's inputs and outputs have come to differ from the source's. With it, verification feeds
// both models the same data and compares like with like.
#pragma once

#include <variant>

#include "ir/type.h"

namespace circlet {

enum class Side : uint8_t { Input, Output };
inline std::string to_text(Side side) { return side == Side::Input ? "input" : "output"; }

struct InterfaceChange {
  // The axes are the source's, transposed by `order`.
  struct Transposed {
    Permutation order;
  };
  // An open size has been given a number.
  struct SizeFixed {
    int64_t axis;
    std::string symbol;
    int64_t size;
  };
  // The list of ports differs from the source's, and this one is that tensor of it.
  struct Moved {
    std::string tensor;
    std::optional<size_t> source_position;  // Absent if it is no such port of the source.
  };
  struct Renamed {
    std::string from, to;
  };
  // The input takes raw values, and the source's is (raw - mean) / deviation. Both have as many entries as `axis`, or
  // one.
  struct Normalized {
    int64_t axis;  // Counted from the end, so negative.
    std::vector<float> mean, deviation;

    // The shape in which they broadcast against the input.
    Dims dims() const;
  };
  // The port holds the same numbers in another plain type. Reals become integers by rounding.
  struct Retyped {
    DType from, to;
  };
  // The port holds the same real numbers, in another element type or with another scale.
  struct Reencoded {
    Type from, to;
  };
  // A target needs a scalar to have the shape [1].
  struct AxisAdded {};

  Side side;
  size_t position;  // Among the inputs or the outputs.
  std::variant<Transposed, SizeFixed, Moved, Renamed, Normalized, Retyped, Reencoded, AxisAdded> what;
};

// In the order in which they were made.
using InterfaceChanges = std::vector<InterfaceChange>;

// The last change of that kind to one port, or null.
template <class Kind>
const Kind* change_to(const InterfaceChanges& changes, Side side, size_t position) {
  const Kind* found = nullptr;
  for (const InterfaceChange& change : changes) {
    if (change.side == side && change.position == position && std::holds_alternative<Kind>(change.what))
      found = &std::get<Kind>(change.what);
  }
  return found;
}

// An array of the source's input or output as the changed model has it, and the other way round. Both speak of
// real numbers, which Reencoded leaves alone: the caller stores them as the port's type says.
Array to_changed_port(const InterfaceChanges& changes, Side side, size_t position, Array array);
Array to_source_port(const InterfaceChanges& changes, Side side, size_t position, Array array);

}  // namespace circlet
