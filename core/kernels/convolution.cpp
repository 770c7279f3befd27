#include "kernels/convolution.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/dims.h"
#include "kernels/parallel.h"
#include "support/error.h"
#include "support/limits.h"

namespace circlet {
namespace {

// The rows of one task. Their part of the image stays in the second cache while the panels pass by.
constexpr ptrdiff_t kMostBlockRows = 192;
constexpr ptrdiff_t kBlockBytes = 256 << 10;

int64_t extent_of(const Track& track) {
  return (track.steps - 1) * track.stride + (track.taps - 1) * track.dilation + 1;
}

Words words_for(const std::optional<ByteLayer>& bytes) {
  if (!bytes) return Words::Floats;
  return bytes->weights_fit_bytes && loops().has_byte_products ? Words::Bytes : Words::Shorts;
}

// The zero point once the data is unsigned.
int32_t unsigned_zero(ByteForm form) { return form.zero_point + (form.is_signed ? 128 : 0); }

}  // namespace

Convolution::Convolution(const Sliding& sliding, int64_t outputs, int64_t groups, Clamp clamp,
                         const std::optional<ByteLayer>& bytes)
    : sliding_(sliding),
      group_outputs_(static_cast<ptrdiff_t>(outputs / groups)),
      clamp_(clamp),
      bytes_(bytes),
      words_(words_for(bytes)),
      element_bytes_(4 >> static_cast<int>(words_)),
      is_staged_(bytes.has_value()) {
  Dims padded;
  for (const Track& track : sliding.tracks) {
    padded.push_back(std::max(extent_of(track), track.padding + track.size));
    is_staged_ = is_staged_ || padded.back() != track.size;
  }
  const uint64_t staged_bytes =
      element_count(Dims{sliding.batch, element_count(padded), sliding.channels}) * element_bytes_;
  if (staged_bytes > limits::kArrayBytes) {
    fail("with its padding, its input needs ", byte_count_text(staged_bytes), " of memory; the limit is ",
         byte_count_text(limits::kArrayBytes));
  }
  std::ranges::copy(padded, sizes_.begin());
  strides_[2] = static_cast<ptrdiff_t>(sliding.channels) * element_bytes_;
  strides_[1] = strides_[2] * sizes_[2];
  strides_[0] = strides_[1] * sizes_[1];

  const auto& [depth, height, width] = sliding.tracks;
  const int64_t taps_together = groups == 1 && width.dilation == 1 ? width.taps : 1;
  for (int64_t tap = 0; tap < sliding.taps() && sliding.channels > 0; tap += taps_together) {
    const int64_t line = tap / width.taps;
    runs_.push_back(static_cast<ptrdiff_t>(line / height.taps * depth.dilation * strides_[0] +
                                           line % height.taps * height.dilation * strides_[1] +
                                           tap % width.taps * width.dilation * strides_[2]));
  }
  run_length_ = static_cast<ptrdiff_t>(taps_together * sliding.channels / groups);
  run_words_ = (run_length_ * element_bytes_ + 3) / 4;
  for (int64_t group = 0; group < groups; ++group)
    groups_.emplace_back(words_, group_outputs_, run_words_ * std::ssize(runs_));
}

void Convolution::set_filters(ptrdiff_t first, ptrdiff_t count, const float* weights, const float* biases) {
  const ptrdiff_t depth = run_length_ * std::ssize(runs_);
  for (ptrdiff_t done = 0; done < count;) {
    Panels& panels = groups_[(first + done) / group_outputs_];
    const ptrdiff_t column = (first + done) % group_outputs_;
    const ptrdiff_t together = std::min(count - done, group_outputs_ - column);
    panels.set_columns(column, together, weights + done * depth);
    for (ptrdiff_t i = 0; biases && i < together; ++i) panels.set_bias(column + i, biases + done + i);
    done += together;
  }
}

// A run's last word is filled up with weights of 0, so that what follows the run in the image does not count.
void Convolution::set_filters(ptrdiff_t first, ptrdiff_t count, const int16_t* weights, const int32_t* biases,
                              const FixedFactor* factors) {
  constexpr ptrdiff_t kTogether = 16;
  const ptrdiff_t runs = std::ssize(runs_);
  const int32_t zero = words_ == Words::Bytes ? unsigned_zero(bytes_.value().data) : 0;
  std::vector<int32_t> words(kTogether * runs * run_words_);
  for (ptrdiff_t done = 0; done < count;) {
    Panels& panels = groups_[(first + done) / group_outputs_];
    const ptrdiff_t column = (first + done) % group_outputs_;
    const ptrdiff_t together = std::min({count - done, group_outputs_ - column, kTogether});
    const int16_t* filters = weights + done * runs * run_length_;
    for (ptrdiff_t run = 0; run < together * runs; ++run) {
      const int16_t* from = filters + run * run_length_;
      if (words_ == Words::Bytes)
        std::copy_n(from, run_length_, reinterpret_cast<int8_t*>(words.data() + run * run_words_));
      else
        std::memcpy(words.data() + run * run_words_, from, run_length_ * sizeof(int16_t));
    }
    panels.set_columns(column, together, words.data());
    for (ptrdiff_t i = 0; i < together; ++i) {
      // Bytes are multiplied with their zero point in them, which the bias takes out again.
      const int16_t* filter = filters + i * runs * run_length_;
      const uint32_t sum = zero == 0 ? 0 : std::reduce(filter, filter + runs * run_length_, uint32_t{0});
      const uint32_t bias = static_cast<uint32_t>(biases ? biases[done + i] : 0) - zero * sum;
      panels.set_bias(column + i, &bias);
      panels.set_factor(column + i, factors[done + i]);
    }
    done += together;
  }
}

// The image with its padding, in the elements that the product takes.
Buffer Convolution::staged(const std::byte* image) const {
  const auto& [depth, height, width] = sliding_.tracks;
  const auto lines = static_cast<ptrdiff_t>(sliding_.batch) * sizes_[0] * sizes_[1];
  Buffer buffer = make_buffer(lines * strides_[1] + sizeof(int32_t));
  const ByteForm form = bytes_ ? bytes_->data : ByteForm();
  const int fill = words_ == Words::Bytes ? unsigned_zero(form) : 0;
  const auto channels = static_cast<ptrdiff_t>(sliding_.channels);
  const ptrdiff_t given_bytes = bytes_ ? 1 : sizeof(float);
  const auto convert = [&](const std::byte* from, std::byte* to, ptrdiff_t count) {
    if (words_ == Words::Floats) std::memcpy(to, from, count * sizeof(float));
    if (words_ == Words::Shorts) loops().widen(from, reinterpret_cast<int16_t*>(to), count, form);
    if (words_ == Words::Bytes) loops().make_unsigned(from, to, count, form);
  };
  if (sizes_[0] == depth.size && sizes_[1] == height.size && sizes_[2] == width.size) {
    parallel_for(lines * sizes_[2], static_cast<double>(channels) / 16, [&](ptrdiff_t begin, ptrdiff_t end) {
      convert(image + begin * channels * given_bytes, &buffer[begin * strides_[2]], (end - begin) * channels);
    });
    return buffer;
  }
  const auto length = static_cast<ptrdiff_t>(width.size) * channels;
  const auto before = static_cast<ptrdiff_t>(width.padding) * strides_[2];
  const ptrdiff_t after = before + length * element_bytes_;
  parallel_for(lines, static_cast<double>(strides_[1]) / 16, [&](ptrdiff_t begin, ptrdiff_t end) {
    for (ptrdiff_t line = begin; line < end; ++line) {
      std::byte* to = &buffer[line * strides_[1]];
      const int64_t y = line % sizes_[1] - height.padding;
      const int64_t z = line / sizes_[1] % sizes_[0] - depth.padding;
      if (y < 0 || y >= height.size || z < 0 || z >= depth.size) {
        std::memset(to, fill, strides_[1]);
        continue;
      }
      const int64_t source = (line / (sizes_[0] * sizes_[1]) * depth.size + z) * height.size + y;
      std::memset(to, fill, before);
      convert(image + source * length * given_bytes, to + before, length);
      std::memset(to + after, fill, strides_[1] - after);
    }
  });
  return buffer;
}

// Where the steps from `first` on start in the staged image.
void Convolution::list_rows(ptrdiff_t first, std::span<ptrdiff_t> starts) const {
  const auto& [depth, height, width] = sliding_.tracks;
  const auto step = static_cast<ptrdiff_t>(width.stride * strides_[2]);
  for (ptrdiff_t done = 0; done < std::ssize(starts);) {
    const int64_t line = (first + done) / width.steps;
    const int64_t x = (first + done) % width.steps;
    const int64_t plane = line / height.steps;
    auto start =
        static_cast<ptrdiff_t>((plane / depth.steps * sizes_[0] + plane % depth.steps * depth.stride) * strides_[0] +
                               line % height.steps * height.stride * strides_[1] + x * step);
    const ptrdiff_t end = done + static_cast<ptrdiff_t>(std::min<int64_t>(std::ssize(starts) - done, width.steps - x));
    for (; done < end; ++done, start += step) starts[done] = start;
  }
}

void Convolution::operator()(const void* image, void* out) const {
  const auto steps = static_cast<ptrdiff_t>(sliding_.steps());
  if (steps == 0 || group_outputs_ == 0) return;
  const Buffer copy = is_staged_ ? staged(static_cast<const std::byte*>(image)) : nullptr;
  const std::byte* left = copy ? copy.get() : static_cast<const std::byte*>(image);
  const Loops& inner = loops();
  const ptrdiff_t groups = std::ssize(groups_);
  const ptrdiff_t panels = groups * groups_[0].count();
  const ptrdiff_t depth = run_words_ * std::ssize(runs_);
  const ptrdiff_t result_bytes = bytes_ ? 1 : sizeof(float);

  // Threads share the rows of a large image, and the panels of large weights. Either way each reads only its half.
  const bool shares_rows = steps * strides_[2] > groups * group_outputs_ * depth * 4 || panels < thread_count();
  const ptrdiff_t tiles = (steps + inner.tile_rows - 1) / inner.tile_rows;
  const ptrdiff_t most_rows =
      std::clamp(kBlockBytes / std::max<ptrdiff_t>(strides_[2], 1), 8 * inner.tile_rows, kMostBlockRows);
  ptrdiff_t blocks = (tiles - 1) / (most_rows / inner.tile_rows) + 1;
  if (shares_rows && thread_count() > 1) blocks = std::max(blocks, std::min<ptrdiff_t>(tiles, 4 * thread_count()));

  const double cycles = static_cast<double>(steps) / static_cast<double>(blocks) * static_cast<double>(depth + 8) *
                        static_cast<double>(groups_[0].columns_of(0)) / static_cast<double>(2 * inner.lanes);
  parallel_for(blocks * panels, cycles, [&](ptrdiff_t begin, ptrdiff_t end) {
    std::array<ptrdiff_t, kMostBlockRows> starts;
    ptrdiff_t listed = -1;
    for (ptrdiff_t task = begin; task < end; ++task) {
      const ptrdiff_t block = shares_rows ? task / panels : task % blocks;
      const ptrdiff_t index = shares_rows ? task % panels : task / blocks;
      const auto first_row_of = [&](int64_t number) {
        return std::min(static_cast<ptrdiff_t>(number * tiles / blocks * inner.tile_rows), steps);
      };
      const ptrdiff_t first_row = first_row_of(block);
      const std::span<ptrdiff_t> rows = std::span(starts).first(first_row_of(block + 1) - first_row);
      if (std::exchange(listed, block) != block) list_rows(first_row, rows);
      const ptrdiff_t group = index / groups_[0].count();
      const ptrdiff_t panel = index % groups_[0].count();
      const ptrdiff_t column = group * group_outputs_ + groups_[group].first_column(panel);
      inner.multiply_panel(
          words_, {.left = left + group * (strides_[2] / groups),
                   .rows = rows,
                   .runs = runs_,
                   .words = run_words_,
                   .panel = groups_[group].data(panel),
                   .columns = groups_[group].columns_of(panel),
                   .out = static_cast<std::byte*>(out) + (first_row * groups * group_outputs_ + column) * result_bytes,
                   .out_stride = groups * group_outputs_ * result_bytes,
                   .clamp = clamp_,
                   .result = bytes_ ? bytes_->result : ByteResult()});
    }
  });
}

}  // namespace circlet
