// The geometry that convolutions and pools share.
#pragma once

#include "kernels/sliding.h"
#include "ops/entry.h"

namespace circlet::ops {

// A filter's movement along one axis.
struct Slide {
  Size taps;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding padding = Padding::VALID;

  // How many pixels the dilated filter covers.
  Size reach() const { return (taps - 1) * dilation + 1; }
  // The result's size, for an input of `size`.
  Size steps(const Size& size, Conditions& conditions, Subject subject) const;
};

// The slides along the axes between batch and channels, from the operator's options.
std::vector<Slide> slides_of(const Call& op, std::span<const Size> taps);
// The shape of [batch, ..., channels] after the slides.
Shape slid_shape(Shape shape, std::span<const Slide> slides, Conditions& conditions);
// The same for a kernel: the slides run over an image of `dims`.
Sliding sliding_over(const Dims& dims, std::span<const Slide> slides);

}  // namespace circlet::ops
