// Which indices SLICE, STRIDED_SLICE, SPLIT, SPLIT_V and UNPACK take along each axis.
#pragma once

#include "ir/graph.h"

namespace circlet::ops {

struct Span {
  Size begin;
  Size count;
  int64_t step = 1;
};

enum class SlicedAxis : uint8_t { Kept, Dropped };

struct Cut {
  std::vector<Span> spans;  // For each axis of the data.
  Shape shape;              // The counts, with axes of size 1 dropped or added.
  Dims new_axes;            // Where each axis of the data is in that shape, or -1.

  // Takes `span` of the data's next axis.
  void take(const Span& span, SlicedAxis axis = SlicedAxis::Kept) {
    spans.push_back(span);
    new_axes.push_back(axis == SlicedAxis::Kept ? std::ssize(shape) : -1);
    if (axis == SlicedAxis::Kept) shape.push_back(span.count);
  }
  // Takes all of the data's next axes, up to but not including `axis`.
  void take_whole_until(const Shape& data, int64_t axis) {
    while (std::ssize(spans) < axis) take({.begin = 0, .count = data[spans.size()]});
  }
};

// One for each result of the node.
std::vector<Cut> cuts_of(const Node& node);

}  // namespace circlet::ops
