// Calling the loop once for each row is slow if rows are short, and expanding a whole operand takes memory. So the
// result is cut into *runs* of up to 1024 elements, and an operand is expanded for one run at a time.
//
// For [1000, 3] + [3], a run is 341 rows. The first operand is read in place. The second is repeated 341 times into a
// buffer, which then serves every run.
#include "kernels/broadcast.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/parallel.h"
#include "kernels/strided_copy.h"

namespace circlet {
namespace {

constexpr int64_t kRunElements = 1024;
// A run this long is worth a call of its own.
constexpr int64_t kLongRun = 32;

struct Axes {
  Dims dims;
  std::array<Dims, 2> strides;
};

// Drops axes of size 1, and merges neighbours that both operands walk as one.
Axes merged_axes(const Dims& dims, const std::array<Dims, 2>& strides) {
  Axes merged{.dims = {1}, .strides = {Dims{0}, Dims{0}}};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    const auto merges = [&](int side) { return merged.strides[side].back() == strides[side][axis] * dims[axis]; };
    if (merged.dims.back() > 1 && !(merges(0) && merges(1))) {
      merged.dims.push_back(1);
      for (Dims& side : merged.strides) side.push_back(0);
    }
    merged.dims.back() *= dims[axis];
    for (const int side : {0, 1}) merged.strides[side].back() = strides[side][axis];
  }
  return merged;
}

template <class Word>
void repeat(const std::byte* from, void* to, int64_t count) {
  Word word;
  std::memcpy(&word, from, sizeof(Word));
  std::fill_n(static_cast<Word*>(to), count, word);
}

// One operand, which it hands out run by run as contiguous elements.
class Side {
 public:
  // A run has the sizes `dims`, or fewer along the first.
  Side(const std::byte* data, size_t width, Dims dims, const Dims& all_strides)
      : data_(data),
        width_(width),
        dims_(std::move(dims)),
        strides_(all_strides.end() - std::ssize(dims_), all_strides.end()),
        in_place_(strides_ == strides_of(dims_)) {}

  // The run that starts at element `offset` of the operand, and has `length` indices along its first axis.
  const void* run_at(int64_t offset, int64_t length) {
    const std::byte* first = data_ + offset * width_;
    if (in_place_) return first;
    if (offset == held_offset_ && length <= dims_[0]) return buffer_.data();
    held_offset_ = offset;
    dims_[0] = length;
    if (dims_.size() == 1 && width_ == 4)
      repeat<uint32_t>(first, buffer_.data(), length);
    else if (dims_.size() == 1)
      repeat<uint64_t>(first, buffer_.data(), length);
    else
      strided_copy(first, strides_, buffer_.data(), dims_, width_);
    return buffer_.data();
  }

 private:
  const std::byte* data_;
  size_t width_;
  Dims dims_, strides_;
  bool in_place_;
  int64_t held_offset_ = -1;  // Of the run that is in the buffer.
  alignas(16) std::array<std::byte, kRunElements * 8> buffer_;
};

}  // namespace

void broadcast_pairs(PairLoop loop, BroadcastOperand a, BroadcastOperand b, size_t width, std::byte* out,
                     const Dims& out_dims, size_t out_width) {
  const int64_t count = element_count(out_dims);
  if (count == 0) return;
  if (element_count(a.dims) == count && element_count(b.dims) == count) {
    loop(a.data, b.data, out, static_cast<ptrdiff_t>(count));
    return;
  }
  const auto [dims, strides] =
      merged_axes(out_dims, {broadcast_strides(a.dims, out_dims.size()), broadcast_strides(b.dims, out_dims.size())});
  // A run has a part of the axis `cut`, and all of the later axes, which hold `inner` elements.
  size_t cut = dims.size() - 1;
  int64_t inner = 1;
  for (; cut > 0 && inner * dims[cut] < kLongRun; --cut) inner *= dims[cut];
  const int64_t longest = kRunElements / inner;
  const Dims run(dims.begin() + static_cast<ptrdiff_t>(cut), dims.end());
  Side left(a.data, width, run, strides[0]);
  Side right(b.data, width, run, strides[1]);

  Dims index(cut + 1);
  std::array<int64_t, 2> offsets{};
  for (const std::byte* end = out + count * out_width; out < end;) {
    const int64_t length = std::min(longest, dims[cut] - index[cut]);
    loop(left.run_at(offsets[0], length), right.run_at(offsets[1], length), out,
         static_cast<ptrdiff_t>(length * inner));
    out += length * inner * out_width;
    // Advances the index like an odometer: an axis that reaches its end goes back to 0, and carries 1.
    int64_t step = length;
    for (ptrdiff_t axis = std::ssize(index) - 1; axis >= 0; --axis) {
      const bool carries = index[axis] + step == dims[axis];
      const int64_t change = carries ? -index[axis] : step;
      index[axis] += change;
      for (const int side : {0, 1}) offsets[side] += change * strides[side][axis];
      if (!carries) break;
      step = 1;
    }
  }
}

Pairing::Pairing(PairKind kind, const Dims& a, const Dims& b, const Dims& out, Clamp clamp,
                 std::optional<BytePairing> bytes)
    : kind_(kind), clamp_(clamp), bytes_(bytes) {
  Axes axes = merged_axes(out, {broadcast_strides(a, out.size()), broadcast_strides(b, out.size())});
  if (axes.dims.size() == 1) {
    axes.dims.insert(axes.dims.begin(), 1);
    for (Dims& side : axes.strides) side.insert(side.begin(), 0);
  }
  dims_ = std::move(axes.dims);
  strides_ = std::move(axes.strides);
}

void Pairing::operator()(const std::byte* a, const std::byte* b, std::byte* out) const {
  const ptrdiff_t width = bytes_ ? 1 : sizeof(float);
  const size_t row_axis = dims_.size() - 2;
  const auto length = static_cast<ptrdiff_t>(dims_.back());
  const auto rows = static_cast<ptrdiff_t>(element_count(std::span(dims_).first(row_axis + 1)));
  const auto pair_up = [&](ptrdiff_t row, ptrdiff_t count, ptrdiff_t first, ptrdiff_t part) {
    PairRows task{.rows = count,
                  .length = part,
                  .out = out + (row * length + first) * width,
                  .clamp = clamp_,
                  .bytes = bytes_ ? &*bytes_ : nullptr};
    for (const int side : {0, 1}) {
      const Dims& strides = strides_[side];
      int64_t offset = first * strides.back();
      int64_t rest = row;
      for (auto axis = static_cast<ptrdiff_t>(row_axis); axis >= 0; --axis) {
        offset += rest % dims_[axis] * strides[axis];
        rest /= dims_[axis];
      }
      task.sides[side] = {.data = (side == 0 ? a : b) + offset * width,
                          .row_stride = static_cast<ptrdiff_t>(strides[row_axis] * width),
                          .repeats = strides.back() == 0};
    }
    loops().pair_up(kind_, task);
  };
  const double cycles = bytes_ ? 1 : 0.25;
  if (rows == 1) {
    parallel_for(length, cycles, [&](ptrdiff_t begin, ptrdiff_t end) { pair_up(0, 1, begin, end - begin); });
    return;
  }
  parallel_for(rows, cycles * static_cast<double>(length), [&](ptrdiff_t begin, ptrdiff_t end) {
    while (begin < end) {
      const auto count =
          static_cast<ptrdiff_t>(std::min<int64_t>(end - begin, dims_[row_axis] - begin % dims_[row_axis]));
      pair_up(begin, count, 0, length);
      begin += count;
    }
  });
}

}  // namespace circlet
