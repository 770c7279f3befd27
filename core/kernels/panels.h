// The right matrix of a product, packed into the panels that PanelProduct describes.
#pragma once

#include "kernels/buffer.h"
#include "kernels/loops.h"

namespace circlet {

class Panels {
 public:
  // `depth` counts words. `width` is that of a panel; a depthwise filter is a single one.
  Panels(Words words, ptrdiff_t columns, ptrdiff_t depth, ptrdiff_t width = loops().panel_width);

  // From a matrix of [count, depth] words, and from one of [depth, all columns].
  void set_columns(ptrdiff_t first, ptrdiff_t count, const void* words);
  void set_rows(const void* words);
  // A float, or for integers an int32. It starts as 0.
  void set_bias(ptrdiff_t column, const void* word);
  void set_factor(ptrdiff_t column, FixedFactor factor);

  Words words() const { return words_; }
  ptrdiff_t count() const { return (columns_ + width_ - 1) / width_; }
  ptrdiff_t first_column(ptrdiff_t panel) const { return panel * width_; }
  ptrdiff_t columns_of(ptrdiff_t panel) const { return std::min(width_, columns_ - panel * width_); }
  std::byte* data(ptrdiff_t panel) const { return bytes_.get() + panel * width_ * (header_ + depth_) * 4; }

 private:
  ptrdiff_t row_words(ptrdiff_t panel) const { return (columns_of(panel) + lanes_ - 1) / lanes_ * lanes_; }
  std::byte* place(ptrdiff_t row, ptrdiff_t column) const;

  Words words_;
  ptrdiff_t columns_, depth_, width_, lanes_, header_;
  Buffer bytes_;
};

}  // namespace circlet
