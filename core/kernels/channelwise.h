// Depthwise convolution and pooling, on images of depth 1.
#pragma once

#include <optional>

#include "kernels/convolution.h"

namespace circlet {

class Channelwise {
 public:
  // A pool. The mean is that of the places within the image.
  Channelwise(const Sliding& sliding, WindowKind kind, Clamp clamp, ByteResult result = {})
      : sliding_(sliding), kind_(kind), clamp_(clamp), result_(result) {}
  // Convolutions, whose weights are [taps, channels]. See Convolution::set_filters().
  Channelwise(const Sliding& sliding, const float* weights, const float* biases, Clamp clamp);
  Channelwise(const Sliding& sliding, const int16_t* weights, const int32_t* biases, const FixedFactor* factors,
              const ByteLayer& layer);

  void operator()(const void* image, void* out) const;

 private:
  void make_room_for_weights(Words words, int padding_byte);
  ptrdiff_t pixel_bytes() const;
  void list_taps(const std::byte* image, int64_t y, int64_t x, std::vector<const std::byte*>& taps) const;

  Sliding sliding_;
  WindowKind kind_;
  Clamp clamp_;
  ByteResult result_;
  std::optional<Panels> weights_;
  std::vector<std::byte> padding_;  // A line of it, for a convolution's taps outside the image.
};

}  // namespace circlet
