#include "kernels/channelwise.h"

#include "kernels/parallel.h"

namespace circlet {

Channelwise::Channelwise(const Sliding& sliding, const float* weights, const float* biases, Clamp clamp)
    : Channelwise(sliding, WindowKind::FloatSum, clamp) {
  make_room_for_weights(Words::Floats, /*padding_byte=*/0);
  weights_.value().set_rows(weights);
  for (ptrdiff_t channel = 0; biases && channel < sliding.channels; ++channel)
    weights_->set_bias(channel, biases + channel);
}

// The pixels are multiplied with their zero point in them, which the bias takes out again.
Channelwise::Channelwise(const Sliding& sliding, const int16_t* weights, const int32_t* biases,
                         const FixedFactor* factors, const ByteLayer& layer)
    : Channelwise(sliding, layer.data.is_signed ? WindowKind::SignedSum : WindowKind::UnsignedSum, {}, layer.result) {
  make_room_for_weights(Words::Shorts, layer.data.zero_point);
  const auto channels = static_cast<ptrdiff_t>(sliding.channels);
  std::vector<uint32_t> words(sliding.taps() * channels);
  for (ptrdiff_t channel = 0; channel < channels; ++channel) {
    auto bias = static_cast<uint32_t>(biases ? biases[channel] : 0);
    for (ptrdiff_t i = channel; i < std::ssize(words); i += channels) {
      words[i] = static_cast<uint16_t>(weights[i]);
      bias -= static_cast<uint32_t>(weights[i] * layer.data.zero_point);
    }
    weights_.value().set_bias(channel, &bias);
    weights_->set_factor(channel, factors[channel]);
  }
  weights_.value().set_rows(words.data());
}

void Channelwise::make_room_for_weights(Words words, int padding_byte) {
  const auto channels = static_cast<ptrdiff_t>(sliding_.channels);
  weights_.emplace(words, channels, static_cast<ptrdiff_t>(sliding_.taps()), channels);
  padding_.assign(std::max<int64_t>(sliding_.tracks[2].size, 1) * pixel_bytes(), static_cast<std::byte>(padding_byte));
}

ptrdiff_t Channelwise::pixel_bytes() const {
  const bool has_floats =
      kind_ == WindowKind::FloatSum || kind_ == WindowKind::FloatMax || kind_ == WindowKind::FloatMean;
  return static_cast<ptrdiff_t>(sliding_.channels) * (has_floats ? 4 : 1);
}

// A pool leaves out the taps in the padding, of which it may have any number.
void Channelwise::list_taps(const std::byte* image, int64_t y, int64_t x, std::vector<const std::byte*>& taps) const {
  const auto& [depth, height, width] = sliding_.tracks;
  const Track::Reach rows = height.reach(y);
  const Track::Reach columns = width.reach(x);
  const ptrdiff_t bytes = pixel_bytes();
  taps.assign(weights_ ? sliding_.taps() : rows.count * columns.count, padding_.data());
  for (ptrdiff_t i = 0; i < rows.count; ++i) {
    const int64_t first = weights_ ? (rows.first_tap + i) * width.taps + columns.first_tap : i * columns.count;
    const std::byte* line = image + ((rows.place + i * height.dilation) * width.size + columns.place) * bytes;
    for (ptrdiff_t j = 0; j < columns.count; ++j) taps[first + j] = line + j * width.dilation * bytes;
  }
}

void Channelwise::operator()(const void* image, void* out) const {
  const auto& [depth, height, width] = sliding_.tracks;
  const ptrdiff_t bytes = pixel_bytes();
  // The steps of a line that have no tap beside the image make one run, and each of the others a run of its own.
  const int64_t first_inner = (width.padding + width.stride - 1) / width.stride;
  const int64_t room = width.size + width.padding - (width.taps - 1) * width.dilation;
  const int64_t inner_end = std::min(room > 0 ? (room - 1) / width.stride + 1 : 0, width.steps);
  const double cycles =
      static_cast<double>(width.steps * sliding_.channels) * (static_cast<double>(sliding_.taps()) + 8) / 16;
  parallel_for(static_cast<ptrdiff_t>(sliding_.batch * height.steps), cycles, [&](ptrdiff_t begin, ptrdiff_t end) {
    std::vector<const std::byte*> taps;
    for (int64_t line = begin; line < end; ++line) {
      const std::byte* own =
          static_cast<const std::byte*>(image) + line / height.steps * height.size * width.size * bytes;
      for (int64_t x = 0; x < width.steps;) {
        const auto pixels = static_cast<ptrdiff_t>(x >= first_inner && x < inner_end ? inner_end - x : 1);
        list_taps(own, line % height.steps, x, taps);
        loops().slide(kind_, {.taps = taps,
                              .pixels = pixels,
                              .step = pixels > 1 ? static_cast<ptrdiff_t>(width.stride * bytes) : 0,
                              .channels = static_cast<ptrdiff_t>(sliding_.channels),
                              .panel = weights_ ? weights_->data(0) : nullptr,
                              .out = static_cast<std::byte*>(out) + (line * width.steps + x) * bytes,
                              .clamp = clamp_,
                              .result = result_});
        x += pixels;
      }
    }
  });
}

}  // namespace circlet
