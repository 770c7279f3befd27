// The geometry of a sliding window. ONNX pads each side by any amount; Circle knows only SAME and VALID.
#pragma once

#include "builder/indices.h"
#include "formats/onnx/lowering.h"

namespace circlet::onnx {

// The window along one spatial axis.
struct Slide {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Size input = 1;
  Size output = 1;
  // The padding that the node asks for. Under `ceil_mode` the last window may reach further.
  Size before, after;

  // From the first tap to the last.
  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  // How far the last window reaches beyond the input.
  Size overhang() const;
};

using Window = std::vector<Slide>;

// With the node's strides, dilations and `pads`, for the spatial axes of `x`, which is [N, C, ...]. It leaves the
// outputs and `auto_pad` to the caller.
Window declared_window(Lowering& g, const Shape& spatial, const Dims& kernel);
// The same, complete, for a convolution or a pool.
Window sliding_window(Lowering& g, const Shape& spatial, const Dims& kernel);
// NOTSET, VALID, SAME_UPPER or SAME_LOWER.
std::string auto_pad(Lowering& g);
// The sizes after N and C. Throws if there are none.
Shape spatial_sizes(Value x);
Shape output_sizes(const Window& window);

// The mode that is proven to place every window as asked, if there is one.
std::optional<Padding> padding_mode(const Window& window);
// Pads `x`, which is [N, ..., C], and changes `window` into the VALID one over the result.
Value pad_for(Value x, Window& window, Value fill = {});
// The element that tap `tap` of each window reads along `axis` of a padded tensor.
inline Value take_tap(Value x, int64_t axis, const Slide& slide, int64_t tap) {
  return take_every(x, axis, tap * slide.dilation, slide.output, slide.stride);
}

}  // namespace circlet::onnx
