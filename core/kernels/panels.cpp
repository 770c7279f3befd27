#include "kernels/panels.h"

#include <cstring>

#include "kernels/strided_copy.h"
#include "support/error.h"
#include "support/limits.h"

namespace circlet {

Panels::Panels(Words words, ptrdiff_t columns, ptrdiff_t depth, ptrdiff_t width)
    : words_(words),
      columns_(columns),
      depth_(depth),
      width_(width),
      lanes_(loops().lanes),
      header_(words == Words::Floats ? 1 : 3) {
  const uint64_t bytes = static_cast<uint64_t>((columns + lanes_ - 1) / lanes_ * lanes_) * (header_ + depth) * 4;
  if (bytes > limits::kArrayBytes)
    fail("its weights need ", byte_count_text(bytes), " of memory; the limit is ",
         byte_count_text(limits::kArrayBytes));
  bytes_ = make_buffer(bytes);
  for (ptrdiff_t panel = 0; panel < count(); ++panel) {
    const bool has_idle_lanes = row_words(panel) != columns_of(panel);
    std::memset(data(panel), 0, row_words(panel) * (header_ + (has_idle_lanes ? depth : 0)) * 4);
  }
}

std::byte* Panels::place(ptrdiff_t row, ptrdiff_t column) const {
  const ptrdiff_t panel = column / width_;
  return data(panel) + (row * row_words(panel) + column % width_) * 4;
}

void Panels::set_columns(ptrdiff_t first, ptrdiff_t count, const void* words) {
  for (ptrdiff_t column = first; column < first + count;) {
    const ptrdiff_t together = std::min(width_ - column % width_, first + count - column);
    transpose_matrix(static_cast<const std::byte*>(words) + (column - first) * depth_ * 4, depth_ * 4,
                     place(header_, column), row_words(column / width_) * 4, together, depth_);
    column += together;
  }
}

void Panels::set_rows(const void* words) {
  for (ptrdiff_t panel = 0; panel < count(); ++panel) {
    const std::byte* from = static_cast<const std::byte*>(words) + first_column(panel) * 4;
    std::byte* to = place(header_, first_column(panel));
    const ptrdiff_t row_bytes = row_words(panel) * 4;
    const ptrdiff_t length = columns_of(panel) * 4;
    for (ptrdiff_t row = 0; row < depth_; ++row) std::memcpy(to + row * row_bytes, from + row * columns_ * 4, length);
  }
}

void Panels::set_bias(ptrdiff_t column, const void* word) { std::memcpy(place(0, column), word, 4); }

void Panels::set_factor(ptrdiff_t column, FixedFactor factor) {
  std::memcpy(place(1, column), &factor.fraction, 4);
  std::memcpy(place(2, column), &factor.shift, 4);
}

}  // namespace circlet
