// The last two axes, a *plane*, are copied by the fastest of three loops that applies: whole rows with memcpy, a
// blocked transpose, or element by element. Plain recursion walks the other axes.
#include "kernels/strided_copy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/parallel.h"
#include "kernels/transpose_words.h"
#include "support/error.h"

namespace circlet {
namespace {

struct Axis {
  ptrdiff_t count;
  ptrdiff_t from, to;  // The strides of the source and the destination, in bytes.
};

// Drops axes of size 1 and merges neighbours that both sides walk as one.
std::vector<Axis> merged_axes(const Dims& dims, const Dims& from, const Dims& to, int64_t width) {
  std::vector<Axis> axes;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) continue;
    Axis axis{.count = static_cast<ptrdiff_t>(dims[i]),
              .from = static_cast<ptrdiff_t>(from[i] * width),
              .to = static_cast<ptrdiff_t>(to[i] * width)};
    if (!axes.empty() && axes.back().from == axis.from * axis.count && axes.back().to == axis.to * axis.count) {
      axis.count *= axes.back().count;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  return axes;
}

template <size_t kWidth>
void copy_plane(const std::byte* from, std::byte* to, Axis outer, Axis inner) {
  for (ptrdiff_t i = 0; i < outer.count; ++i, from += outer.from, to += outer.to) {
    for (ptrdiff_t j = 0; j < inner.count; ++j) std::memcpy(to + j * inner.to, from + j * inner.from, kWidth);
  }
}

// `outer` is contiguous in the source and `inner` in the destination. Blocks keep both sides in the cache.
template <size_t kWidth>
void transpose_plane(const std::byte* from, std::byte* to, Axis outer, Axis inner) {
  constexpr ptrdiff_t kBlock = 32;
  for (ptrdiff_t i0 = 0; i0 < outer.count; i0 += kBlock) {
    for (ptrdiff_t j0 = 0; j0 < inner.count; j0 += kBlock) {
      const ptrdiff_t rows = std::min(kBlock, outer.count - i0);
      const ptrdiff_t columns = std::min(kBlock, inner.count - j0);
      const std::byte* source = from + i0 * outer.from + j0 * inner.from;
      std::byte* target = to + i0 * outer.to + j0 * inner.to;
      const ptrdiff_t fast_rows = kWidth == 4 ? rows / 4 * 4 : 0;
      const ptrdiff_t fast_columns = columns / 4 * 4;
      for (ptrdiff_t i = 0; i < fast_rows; i += 4) {
        for (ptrdiff_t j = 0; j < fast_columns; j += 4) {
          transpose_words(source + i * 4 + j * inner.from, inner.from, target + i * outer.to + j * 4, outer.to);
        }
      }
      // What the 4 x 4 squares have left over: the last columns, and then the last rows.
      copy_plane<kWidth>(source + fast_columns * inner.from, target + fast_columns * inner.to,
                         {fast_rows, outer.from, outer.to}, {columns - fast_columns, inner.from, inner.to});
      copy_plane<kWidth>(source + fast_rows * outer.from, target + fast_rows * outer.to,
                         {rows - fast_rows, outer.from, outer.to}, {columns, inner.from, inner.to});
    }
  }
}

void copy_rows(const std::byte* from, std::byte* to, Axis outer, Axis inner) {
  for (ptrdiff_t i = 0; i < outer.count; ++i)
    std::memcpy(to + i * outer.to, from + i * outer.from, inner.count * inner.to);
}

using PlaneCopy = void (*)(const std::byte*, std::byte*, Axis, Axis);

PlaneCopy plane_copy(size_t width, bool transposes) {
  switch (width) {
    case 1:
      return transposes ? transpose_plane<1> : copy_plane<1>;
    case 2:
      return transposes ? transpose_plane<2> : copy_plane<2>;
    case 4:
      return transposes ? transpose_plane<4> : copy_plane<4>;
    case 8:
      return transposes ? transpose_plane<8> : copy_plane<8>;
    case 16:
      return copy_plane<16>;
    default:
      unsupported("cannot move elements that are not whole bytes");
  }
}

void walk(const std::byte* from, std::byte* to, std::span<const Axis> axes, PlaneCopy copy) {
  if (axes.size() == 2) {
    copy(from, to, axes[0], axes[1]);
    return;
  }
  for (ptrdiff_t i = 0; i < axes[0].count; ++i)
    walk(from + i * axes[0].from, to + i * axes[0].to, axes.subspan(1), copy);
}

// Threads share the axis along which the destination takes its longest steps.
void walk_in_parallel(const std::byte* from, std::byte* to, const std::vector<Axis>& axes, PlaneCopy copy,
                      double cycles) {
  const auto cut = std::ranges::max_element(axes, {}, [](const Axis& axis) { return axis.count > 1 ? axis.to : 0; });
  parallel_for(cut->count, cycles / static_cast<double>(cut->count), [&](ptrdiff_t begin, ptrdiff_t end) {
    std::vector<Axis> part = axes;
    part[cut - axes.begin()].count = end - begin;
    walk(from + begin * cut->from, to + begin * cut->to, part, copy);
  });
}

}  // namespace

void transpose_matrix(const std::byte* from, ptrdiff_t from_stride, std::byte* to, ptrdiff_t to_stride, ptrdiff_t rows,
                      ptrdiff_t columns) {
  transpose_plane<4>(from, to, {.count = columns, .from = 4, .to = to_stride},
                     {.count = rows, .from = from_stride, .to = 4});
}

void strided_copy(const std::byte* from, const Dims& from_strides, std::byte* to, const Dims& to_strides,
                  const Dims& dims, size_t width) {
  if (std::ranges::contains(dims, 0)) return;
  const auto step = static_cast<ptrdiff_t>(width);
  std::vector<Axis> axes = merged_axes(dims, from_strides, to_strides, step);
  while (axes.size() < 2) axes.insert(axes.begin(), {.count = 1, .from = step, .to = step});
  const Axis inner = axes.back();
  const auto count = static_cast<double>(element_count(dims));
  if (width > 0 && inner.from == step && inner.to == step) {
    walk_in_parallel(from, to, axes, copy_rows, count * static_cast<double>(width) / 16);
    return;
  }
  // If another axis is contiguous in the source, it moves next to the last, and the plane is a transpose.
  const auto last = axes.end() - 1;
  const auto contiguous = std::ranges::find(axes.begin(), last, step, &Axis::from);
  const bool transposes = inner.to == step && contiguous != last && contiguous->count > 1;
  if (transposes) std::rotate(contiguous, contiguous + 1, last);
  walk_in_parallel(from, to, axes, plane_copy(width, transposes), count);
}

}  // namespace circlet
