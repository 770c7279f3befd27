// Transposed, sliced and broadcast constants, evaluated tile by tile.
//
// The writer asks for a range of the result's bytes, and the input may be too large to load. Take the transpose of a
// [4096, 50000] matrix. Its first 100 rows are the first 100 columns of the input: 4096 short runs, far apart.
//
//   1. The range is cut into *boxes*, each with one interval of indices along every axis. Here there is one.
//   2. A box's *span* is the part of the input from its lowest element to its highest. If that fits a buffer, the
//      *tile*, and has no wide gaps, it is read at once and rearranged from there.
//   3. Otherwise the box is cut into *slices* along the axis with the largest stride, here the 4096 runs. As many as
//      fit the tile are taken together: in one read if the gaps between them are small, and else in a read each.
#include "ir/constants/recipe.h"
#include "kernels/strided_copy.h"

namespace circlet {
namespace {

// Fits the processor's cache, so the bytes are still there when they are rearranged.
constexpr int64_t kTileBytes = 512 << 10;
// What one more read costs, in bytes that could have been read instead. A browser's worker reads ahead to match this.
constexpr int64_t kReadOverheadBytes = 8 << 10;

class ViewRecipe final : public Recipe {
 public:
  ViewRecipe(const Constant& input, View view)
      : Recipe(packed_bytes(input.dtype(), element_count(view.dims)), {input}),
        view_(std::move(view)),
        out_strides_(strides_of(view_.dims)),
        width_(static_cast<int64_t>(byte_width(input.dtype()))) {
    const auto outermost = std::ranges::find_if(view_.dims, [](int64_t size) { return size > 1; });
    is_scattered |= outermost != view_.dims.end() && read_cost > 0 &&
                    std::cmp_not_equal(span_of(view_).slice_axis, outermost - view_.dims.begin());
  }

  void read(uint64_t offset, std::span<std::byte> out) const override {
    std::unique_ptr<std::byte[]> tile(new std::byte[std::min<uint64_t>(kTileBytes, inputs[0].byte_size())]);
    int64_t at = static_cast<int64_t>(offset) / width_;
    const int64_t end = at + std::ssize(out) / width_;
    for (std::byte* to = out.data(); at < end;) {
      const View box = largest_box(at, end);
      copy(box, tile.get(), to);
      at += element_count(box.dims);
      to += element_count(box.dims) * width_;
    }
  }

  const View* view() const override { return &view_; }
  bool same_step(const Recipe& other) const override {
    const auto* view = dynamic_cast<const ViewRecipe*>(&other);
    return view && view->view_ == view_;
  }

 private:
  // The largest box of the result that starts at element `at` and ends by `end`.
  View largest_box(int64_t at, int64_t end) const {
    View box = view_;
    // The box has one index on the outer axes, then an interval on one axis, and all of the axes after that.
    bool has_interval = false;
    for (size_t axis = 0; axis < box.dims.size(); ++axis) {
      const int64_t step = out_strides_[axis];
      const int64_t index = at / step % view_.dims[axis];
      box.offset += index * box.strides[axis];
      if (has_interval) continue;
      has_interval = at % step == 0 && end - at >= step;
      box.dims[axis] = has_interval ? std::min(view_.dims[axis] - index, (end - at) / step) : 1;
    }
    return box;
  }

  // Where a box lies in the input, in elements.
  struct Span {
    int64_t first = 0, length = 1;
    size_t slice_axis = 0;     // The one with the largest stride.
    int64_t slice_stride = 0;  // That stride's magnitude; 0 if the box reads a single element.
    int64_t slice_length = 1;  // The span of one slice.
  };

  static Span span_of(const View& box) {
    Span span{.first = box.offset};
    for (size_t axis = 0; axis < box.dims.size(); ++axis) {
      const int64_t distance = (box.dims[axis] - 1) * box.strides[axis];
      span.first += std::min<int64_t>(distance, 0);
      span.length += std::abs(distance);
      if (distance != 0 && std::abs(box.strides[axis]) > span.slice_stride) {
        span.slice_axis = axis;
        span.slice_stride = std::abs(box.strides[axis]);
      }
    }
    if (span.slice_stride != 0) span.slice_length = span.length - (box.dims[span.slice_axis] - 1) * span.slice_stride;
    return span;
  }

  void copy(const View& box, std::byte* tile, std::byte* to) const {
    if (const Array* in_memory = array_of(inputs[0])) {
      strided_copy(in_memory->bytes().data() + box.offset * width_, box.strides, to, out_strides_, box.dims, width_);
      return;
    }
    const Span span = span_of(box);
    const bool has_wide_gaps = (span.slice_stride - span.slice_length) * width_ > kReadOverheadBytes;
    if (!has_wide_gaps && span.length * width_ <= kTileBytes) {
      inputs[0].read(span.first * width_, {tile, static_cast<size_t>(span.length * width_)});
      strided_copy(tile + (box.offset - span.first) * width_, box.strides, to, out_strides_, box.dims, width_);
      return;
    }
    const size_t axis = span.slice_axis;
    const int64_t fitting = kTileBytes / width_ / (has_wide_gaps ? span.slice_length : span.slice_stride);
    // A multiple of 16 slices, where there is room for them, fills whole cache lines of the result.
    const int64_t slices = std::max<int64_t>(fitting > 16 ? fitting / 16 * 16 : fitting, 1);
    for (int64_t i = 0; i < box.dims[axis]; i += slices) {
      View part = box;
      part.offset += i * box.strides[axis];
      part.dims[axis] = std::min(slices, box.dims[axis] - i);
      std::byte* target = to + i * out_strides_[axis] * width_;
      if (has_wide_gaps && part.dims[axis] > 1)
        copy_slices(part, axis, span.slice_length, tile, target);
      else
        copy(part, tile, target);
    }
  }

  // Reads each slice along `axis` on its own, side by side into the tile, and rearranges them together.
  void copy_slices(View box, size_t axis, int64_t slice_span, std::byte* tile, std::byte* to) const {
    int64_t lead = 0;  // From a slice's lowest element to its first, which differ if a stride is negative.
    for (size_t other = 0; other < box.dims.size(); ++other) {
      if (other != axis) lead -= std::min<int64_t>((box.dims[other] - 1) * box.strides[other], 0);
    }
    const auto slice_bytes = static_cast<size_t>(slice_span * width_);
    for (int64_t i = 0; i < box.dims[axis]; ++i) {
      inputs[0].read((box.offset + i * box.strides[axis] - lead) * width_, {tile + i * slice_bytes, slice_bytes});
    }
    box.strides[axis] = slice_span;
    strided_copy(tile + lead * width_, box.strides, to, out_strides_, box.dims, width_);
  }

  View view_;
  Dims out_strides_;
  int64_t width_;  // The bytes of an element.
};

}  // namespace

RecipePtr view_recipe(const Constant& input, View view) { return std::make_shared<ViewRecipe>(input, std::move(view)); }

}  // namespace circlet
