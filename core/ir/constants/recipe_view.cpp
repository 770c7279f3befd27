// Transposed, sliced and broadcast constants, evaluated tile by tile.
//
// A range of the result is a few boxes. A box's elements lie in the input as runs with gaps between them. Where the
// gaps are small the whole span is read at once; otherwise the box is cut along the axis with the widest gaps.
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
        width_(static_cast<int64_t>(byte_width(input.dtype()))) {}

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

  bool same_step(const Recipe& other) const override {
    const auto* view = dynamic_cast<const ViewRecipe*>(&other);
    return view && view->view_ == view_;
  }

 private:
  // The largest box of the result that starts at element `at` and ends by `end`.
  View largest_box(int64_t at, int64_t end) const {
    View box = view_;
    bool whole = false;
    for (size_t axis = 0; axis < box.dims.size(); ++axis) {
      const int64_t step = out_strides_[axis];
      const int64_t index = at / step % view_.dims[axis];
      box.offset += index * box.strides[axis];
      if (whole) continue;
      whole = at % step == 0 && end - at >= step;
      box.dims[axis] = whole ? std::min(view_.dims[axis] - index, (end - at) / step) : 1;
    }
    return box;
  }

  void copy(const View& box, std::byte* tile, std::byte* to) const {
    if (const Array* whole = array_of(inputs[0])) {
      strided_copy(whole->bytes().data() + box.offset * width_, box.strides, to, out_strides_, box.dims, width_);
      return;
    }
    int64_t first = box.offset;
    int64_t span = 1;
    size_t widest = 0;
    int64_t widest_step = 0;
    for (size_t axis = 0; axis < box.dims.size(); ++axis) {
      const int64_t reach = (box.dims[axis] - 1) * box.strides[axis];
      first += std::min<int64_t>(reach, 0);
      span += std::abs(reach);
      if (reach != 0 && std::abs(box.strides[axis]) > widest_step) {
        widest = axis;
        widest_step = std::abs(box.strides[axis]);
      }
    }
    const int64_t slice_span = widest_step == 0 ? span : span - (box.dims[widest] - 1) * widest_step;
    const bool sparse = (widest_step - slice_span) * width_ > kReadOverheadBytes;
    if (!sparse && span * width_ <= kTileBytes) {
      inputs[0].read(first * width_, {tile, static_cast<size_t>(span * width_)});
      strided_copy(tile + (box.offset - first) * width_, box.strides, to, out_strides_, box.dims, width_);
      return;
    }
    const int64_t per_tile = kTileBytes / width_ / (sparse ? slice_span : widest_step);
    // Whole cache lines of the result, where there is room for them.
    const int64_t slices = std::max<int64_t>(per_tile > 16 ? per_tile / 16 * 16 : per_tile, 1);
    for (int64_t i = 0; i < box.dims[widest]; i += slices) {
      View part = box;
      part.offset += i * box.strides[widest];
      part.dims[widest] = std::min(slices, box.dims[widest] - i);
      std::byte* target = to + i * out_strides_[widest] * width_;
      if (sparse && part.dims[widest] > 1)
        copy_slices(part, widest, slice_span, tile, target);
      else
        copy(part, tile, target);
    }
  }

  // Reads each slice along `axis` on its own, side by side into the tile, and rearranges them together.
  void copy_slices(View box, size_t axis, int64_t slice_span, std::byte* tile, std::byte* to) const {
    int64_t lead = 0;  // How far a slice's first element lies behind its lowest one.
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
  int64_t width_;
};

}  // namespace

RecipePtr view_recipe(const Constant& input, View view) { return std::make_shared<ViewRecipe>(input, std::move(view)); }

}  // namespace circlet
