#include "ops/families/slide.h"

namespace circlet::ops {
namespace {

// `axis` is 'd', 'h' or 'w'.
Slide slide_of(const Call& op, char axis, const Size& taps) {
  const std::string dilation = cat("dilation_", axis, "_factor");
  return {.taps = taps,
          .stride = op.positive_option(cat("stride_", axis)),
          .dilation = op.operation.options.has(dilation) ? op.positive_option(dilation) : 1,
          .padding = op.option<Padding>("padding")};
}

}  // namespace

Size Slide::steps(const Size& size, Conditions& conditions, Subject subject) const {
  if (padding != Padding::SAME && padding != Padding::VALID) fail("its padding is neither SAME nor VALID");
  conditions.at_least(taps, 1, "the size of the filter");
  if (padding == Padding::SAME) return ceil_div(size, stride);
  conditions.at_least(size, reach(), subject);
  return floor_div(size - reach(), stride) + 1;
}

std::vector<Slide> slides_of(const Call& op, std::span<const Size> taps) {
  std::vector<Slide> slides;
  for (size_t i = 0; i < taps.size(); ++i) slides.push_back(slide_of(op, "dhw"[3 - taps.size() + i], taps[i]));
  return slides;
}

Shape slid_shape(Shape shape, std::span<const Slide> slides, Conditions& conditions) {
  constexpr const char* kSubjects[] = {"the depth that the window slides over",
                                       "the height that the window slides over",
                                       "the width that the window slides over"};
  for (size_t i = 0; i < slides.size(); ++i) {
    shape[i + 1] = slides[i].steps(shape[i + 1], conditions, kSubjects[3 - slides.size() + i]);
  }
  return shape;
}

Sliding sliding_over(const Dims& dims, std::span<const Slide> slides) {
  Sliding sliding{.batch = dims[0], .channels = dims.back()};
  Conditions conditions;
  for (size_t i = 0; i < slides.size(); ++i) {
    const Slide& slide = slides[i];
    const int64_t size = dims[i + 1];
    const int64_t steps = slide.steps(size, conditions, "an axis").value();
    const int64_t excess = std::max<int64_t>((steps - 1) * slide.stride + slide.reach().value() - size, 0);
    sliding.tracks[3 - slides.size() + i] = {.size = size,
                                             .steps = steps,
                                             .taps = slide.taps.value(),
                                             .stride = slide.stride,
                                             .dilation = slide.dilation,
                                             .padding = excess / 2};
  }
  return sliding;
}

}  // namespace circlet::ops
