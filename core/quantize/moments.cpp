#include "quantize/moments.h"

#include <numeric>

#include "kernels/matrix.h"
#include "ops/families/slide.h"

namespace circlet::quantize {
namespace {

// A FULLY_CONNECTED or a TRANSPOSE_CONV reads one row of its data at a time, like a window of one tap.
Sliding window_of(const Node& layer, const LayerShape& shape, const Array& data) {
  if (layer.op == Op::FULLY_CONNECTED || layer.op == Op::TRANSPOSE_CONV)
    return {.batch = data.count() / shape.inputs, .channels = shape.inputs};
  const std::span<const Size> taps = std::span(layer.input(shape.places.weights).shape()).subspan(1, 2);
  return ops::sliding_over(data.dims(), ops::slides_of({layer, layer.inputs()}, taps));
}

// Writes the features at one step of the window, `stride` apart. Those in the padding stay 0.
void gather_features(const Sliding& window, const float* image, int64_t step, float* to, ptrdiff_t stride) {
  const Track& height = window.tracks[1];
  const Track& width = window.tracks[2];
  const Track::Reach x = width.reach(step % width.steps);
  const Track::Reach y = height.reach(step / width.steps % height.steps);
  const int64_t item = step / width.steps / height.steps;
  const auto channel_stride = static_cast<ptrdiff_t>(window.taps() * stride);
  for (ptrdiff_t i = 0; i < y.count; ++i) {
    for (ptrdiff_t j = 0; j < x.count; ++j) {
      const int64_t pixel =
          (item * height.size + y.place + i * height.dilation) * width.size + x.place + j * width.dilation;
      const int64_t tap = (y.first_tap + i) * width.taps + x.first_tap + j;
      const float* const from = image + pixel * window.channels;
      float* const first = to + tap * stride;
      for (ptrdiff_t channel = 0; channel < window.channels; ++channel) first[channel * channel_stride] = from[channel];
    }
  }
}

}  // namespace

Moments::Moments(const Node& layer, ptrdiff_t longest_block) {
  const LayerShape shape(layer);
  const ptrdiff_t features = features_per_row(layer, shape);
  const ptrdiff_t parts = (features + longest_block - 1) / longest_block;
  for (ptrdiff_t group = 0; group < shape.groups; ++group) {
    for (ptrdiff_t part = 0; part < parts; ++part) {
      const auto start_of = [&](int64_t index) { return static_cast<ptrdiff_t>(index * features / parts); };
      const ptrdiff_t length = start_of(part + 1) - start_of(part);
      blocks_.push_back({group * features + start_of(part), length, std::vector<float>(length * length)});
    }
  }
  shifts_.resize(shape.groups * features);
  sums_.resize(shifts_.size());
}

void Moments::add(const Node& layer, const Array& data, ptrdiff_t rows, std::minstd_rand& random) {
  if (data.count() == 0) return;
  const Sliding window = window_of(layer, LayerShape(layer), data);
  if (window.channels * window.taps() != std::ssize(shifts_)) return;
  const int64_t steps = window.steps();
  rows = static_cast<ptrdiff_t>(std::min<int64_t>(rows, steps));
  std::vector<float> features(shifts_.size() * rows);  // [feature, row]
  for (ptrdiff_t row = 0; row < rows; ++row) {
    const int64_t first = row * steps / rows;
    const int64_t end = (row + 1) * steps / rows;
    gather_features(window, data.data<float>(), first + random() % (end - first), &features[row], rows);
  }
  for (size_t feature = 0; feature < shifts_.size(); ++feature) {
    const std::span<float> values = std::span(features).subspan(feature * rows, rows);
    const float sum = std::reduce(values.begin(), values.end());
    if (rows_ == 0) shifts_[feature] = sum / static_cast<float>(rows);
    sums_[feature] += sum - double{shifts_[feature]} * static_cast<double>(rows);
    for (float& value : values) value -= shifts_[feature];
  }
  std::vector<float> products;
  for (Block& block : blocks_) {
    products.resize(block.products.size());
    const float* const part = &features[block.first * rows];
    multiply({.rows = block.length, .columns = block.length, .depth = rows}, part, part, products.data());
    std::ranges::transform(block.products, products, block.products.begin(), std::plus());
  }
  rows_ += rows;
}

void Moments::add(const Moments& other) {
  if (other.rows_ == 0) return;
  if (rows_ == 0) shifts_ = other.shifts_;
  // The other's sums are of values less its own shifts. With d for the difference in shifts and s for its sums,
  // sum (x_i + d_i)(x_j + d_j) = sum x_i x_j + d_i (s_j + n d_j) + s_i d_j.
  std::vector<double> differences;
  std::vector<double> shifted_sums;
  for (size_t i = 0; i < shifts_.size(); ++i) {
    differences.push_back(double{other.shifts_[i]} - shifts_[i]);
    shifted_sums.push_back(other.sums_[i] + static_cast<double>(other.rows_) * differences[i]);
    sums_[i] += shifted_sums[i];
  }
  for (size_t index = 0; index < blocks_.size(); ++index) {
    auto& [first, length, products] = blocks_[index];
    const std::vector<float>& others = other.blocks_[index].products;
    for (ptrdiff_t i = 0; i < length; ++i) {
      for (ptrdiff_t j = 0; j < length; ++j) {
        const double correction =
            differences[first + i] * shifted_sums[first + j] + other.sums_[first + i] * differences[first + j];
        products[i * length + j] += static_cast<float>(others[i * length + j] + correction);
      }
    }
  }
  rows_ += other.rows_;
}

void Moments::carry_in(Parcel& parcel) {
  parcel.carry(shifts_, sums_, rows_);
  for (Block& block : blocks_) parcel.carry(block.products);
}

double Moments::covariance(const Block& block, ptrdiff_t i, ptrdiff_t j) const {
  const auto count = static_cast<double>(rows_);
  return (block.products[i * block.length + j] - sums_[block.first + i] * sums_[block.first + j] / count) / count;
}

}  // namespace circlet::quantize
