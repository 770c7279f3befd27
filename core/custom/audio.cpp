// TensorFlow's AudioSpectrogram and Mfcc. Apart from a root and a logarithm, both are products with constant matrices.
#include <bit>
#include <cmath>
#include <numbers>

#include "builder/indices.h"
#include "ops/custom_options.h"
#include "ops/entry.h"
#include "support/limits.h"

namespace circlet::ops {
namespace {

using std::numbers::pi;

Value matrix_of(Graph& graph, int64_t rows, int64_t columns, const std::function<double(double, double)>& element) {
  if (packed_bytes(DType::FLOAT32, element_count(Dims{rows, columns})) > limits::kFoldedBytes)
    unsupported("it takes a matrix of ", rows, " x ", columns, ", which is too large");
  Array matrix(DType::FLOAT32, {rows, columns});
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      matrix.data<float>()[row * columns + column] =
          static_cast<float>(element(static_cast<double>(row), static_cast<double>(column)));
    }
  }
  return graph.add_constant(matrix);
}

struct Framing {
  explicit Framing(const Operation& operation)
      : window(required_count(operation, "window_size")),
        stride(required_count(operation, "stride")),
        fourier_length(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window)))) {}

  Size frames(const Size& samples) const { return max(floor_div(samples - window + stride, stride), Size(0)); }
  int64_t bins() const { return fourier_length / 2 + 1; }

  int64_t window, stride, fourier_length;
};

// [samples, channels] -> [channels, frames, bins]
void spectrogram_shape(ShapeCall& op) {
  const Framing framing(op.operation);
  const Shape sound = op.shape(0, 2);
  op.set_shape({sound[1], framing.frames(sound[0]), framing.bins()});
}

std::vector<Value> spectrogram(const Call& op) {
  const Framing framing(op.operation);
  const Value sound = transpose(op.input(0), {1, 0});
  Graph& graph = sound.graph();
  const Value starts = iota(graph, framing.frames(sound.size(1))) * framing.stride;
  const Value frames = gather(sound, along(starts, 0, 2) + along(iota(graph, framing.window), 1, 2), 1);
  // Each row is one frequency's wave under a periodic Hann window.
  const auto part = [&](double phase) {
    const auto wave = [&](double bin, double time) {
      const double hann = 0.5 - 0.5 * std::cos(2 * pi * time / static_cast<double>(framing.window));
      return hann * std::cos(2 * pi * bin * time / static_cast<double>(framing.fourier_length) + phase);
    };
    return fully_connected(frames, matrix_of(graph, framing.bins(), framing.window, wave));
  };
  const Value power = square(part(0)) + square(part(pi / 2));
  return {custom_flag(op.operation, "magnitude_squared") ? power : sqrt(power)};
}

// [channels, frames, bins] and the sample rate -> [channels, frames, coefficients]
void mfcc_shape(ShapeCall& op) {
  Shape shape = op.shape(0, 3);
  shape[2] = required_count(op.operation, "dct_coefficient_count");
  op.expect_count(1, 1, "the number of sample rates and 1");
  op.set_shape(shape);
}

// Triangles that overlap by half, evenly spaced in mels. As in HTK, the lowest bin is always left out.
Value mel_filters(const Call& op, int64_t filters) {
  const std::optional<double> rate = op.input(1).scalar();
  const Size bins = op.input(0).size(2);
  if (!rate || !bins.is_constant()) unsupported("its sample rate and its number of bins must be fixed");
  // LiteRT reads both limits as whole numbers.
  const double lowest = std::trunc(required_number(op.operation, "lower_frequency_limit"));
  const double highest = std::trunc(required_number(op.operation, "upper_frequency_limit"));
  const double hertz_per_bin = 0.5 * *rate / static_cast<double>(bins.value() - 1);
  const double first_bin = std::floor(1.5 + lowest / hertz_per_bin);
  const double last_bin = std::floor(highest / hertz_per_bin);
  if (!(*rate > 0 && lowest >= 0 && lowest < highest && last_bin < static_cast<double>(bins.value())))
    fail("the frequencies from ", lowest, " to ", highest, " Hz do not fit the sample rate ", *rate);

  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const double spacing = (mels(highest) - mels(lowest)) / static_cast<double>(filters + 1);
  return matrix_of(op.input(0).graph(), filters, bins.value(), [&](double filter, double bin) {
    const double distance = (mels(bin * hertz_per_bin) - mels(lowest)) / spacing - (filter + 1);
    return bin < first_bin || bin > last_bin ? 0 : std::max(0.0, 1 - std::abs(distance));
  });
}

std::vector<Value> mfcc(const Call& op) {
  constexpr double kLeastEnergy = 1e-12;
  const int64_t filters = required_count(op.operation, "filterbank_channel_count");
  const int64_t coefficients = required_count(op.operation, "dct_coefficient_count");
  const Value energies = fully_connected(sqrt(op.input(0)), mel_filters(op, filters));
  const auto count = static_cast<double>(filters);
  const Value cosines = matrix_of(energies.graph(), coefficients, filters, [&](double order, double filter) {
    return std::sqrt(2 / count) * std::cos(order * pi * (filter + 0.5) / count);
  });
  return {fully_connected(log(maximum(energies, kLeastEnergy)), cosines)};
}

const Family kAudioFamily{
    {.op = "AudioSpectrogram", .shape = spectrogram_shape, .spelled_out = spectrogram},
    {.op = "Mfcc", .shape = mfcc_shape, .spelled_out = mfcc},
};

}  // namespace
}  // namespace circlet::ops
