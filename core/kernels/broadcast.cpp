// The result is cut into runs of its last axes. For each run an operand either lies in memory as it is needed, or is
// spread into a small buffer, which is kept for as long as the runs start at the same place in it.
#include "kernels/broadcast.h"

#include <algorithm>
#include <array>
#include <cstring>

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

// Drops axes of size 1, and merges neighbours along which both operands go on as before.
Axes merged_axes(const Dims& dims, const std::array<Dims, 2>& strides) {
  Axes merged{{1}, {{{0}, {0}}}};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    const auto goes_on = [&](int side) { return merged.strides[side].back() == strides[side][axis] * dims[axis]; };
    if (merged.dims.back() > 1 && !(goes_on(0) && goes_on(1))) {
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

class Side {
 public:
  // A run has the sizes `dims`, or fewer along the first.
  Side(const std::byte* data, size_t width, Dims dims, const Dims& all_strides)
      : data_(data),
        width_(width),
        dims_(std::move(dims)),
        strides_(all_strides.end() - std::ssize(dims_), all_strides.end()),
        in_place_(strides_ == strides_of(dims_)) {}

  const void* run_at(int64_t offset, int64_t length) {
    const std::byte* first = data_ + offset * width_;
    if (in_place_) return first;
    if (offset == held_offset_ && length <= dims_[0]) return buffer_.data();
    held_offset_ = offset;
    dims_[0] = length;
    if (dims_.size() == 1)
      (width_ == 4 ? repeat<uint32_t> : repeat<uint64_t>)(first, buffer_.data(), length);
    else
      strided_copy(first, strides_, buffer_.data(), dims_, width_);
    return buffer_.data();
  }

 private:
  const std::byte* data_;
  size_t width_;
  Dims dims_, strides_;
  bool in_place_;
  int64_t held_offset_ = -1;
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
  size_t cut = dims.size() - 1;  // The axis along which a run may be shorter than the result.
  int64_t inner = 1;
  while (cut > 0 && inner * dims[cut] < kLongRun) inner *= dims[cut--];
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
    int64_t step = length;
    for (size_t axis = cut + 1; axis-- > 0; step = 1) {
      if (index[axis] + step == dims[axis]) step = -index[axis];
      index[axis] += step;
      for (const int side : {0, 1}) offsets[side] += step * strides[side][axis];
      if (step > 0) break;
    }
  }
}

}  // namespace circlet
