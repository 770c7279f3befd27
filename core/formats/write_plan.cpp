#include "formats/write_plan.h"

#include <algorithm>
#include <cstring>

namespace circlet {
namespace {

// Constant::read() wants whole elements in aligned memory. A file's ranges are mostly that, but need not be.
void read_any_range(const Constant& data, uint64_t offset, std::span<std::byte> out) {
  const uint64_t width = std::max<uint64_t>(byte_width(data.dtype()), 1);
  const bool is_aligned =
      offset % width == 0 && out.size() % width == 0 && reinterpret_cast<uintptr_t>(out.data()) % width == 0;
  if (data.range() || is_aligned) {
    data.read(offset, out);
    return;
  }
  const uint64_t lead = offset % width;
  Bytes whole((lead + out.size() + width - 1) / width * width);
  data.read(offset - lead, whole);
  std::memcpy(out.data(), whole.data() + lead, out.size());
}

class PlannedSource final : public Source {
 public:
  PlannedSource(std::string name, WritePlan plan) : Source(std::move(name), plan.size()), plan_(std::move(plan)) {}

 private:
  void fetch(uint64_t offset, std::span<std::byte> out) const override { plan_.read(offset, out); }

  WritePlan plan_;
};

}  // namespace

void WritePlan::append(Constant data) {
  const uint64_t length = data.byte_size();
  if (length > 0) pieces_.push_back({size_, std::move(data)});
  size_ += length;
}

void WritePlan::append(std::span<const std::byte> bytes) {
  Array copy(DType::UINT8, {std::ssize(bytes)});
  std::ranges::copy(bytes, copy.bytes().begin());
  append(Constant(std::move(copy)));
}

void WritePlan::append_zeros(uint64_t count) { append(Bytes(count)); }

std::vector<WritePlan::Piece>::const_iterator WritePlan::piece_at(uint64_t offset) const {
  return std::ranges::upper_bound(pieces_, offset, {}, &Piece::offset) - 1;
}

void WritePlan::read(uint64_t offset, std::span<std::byte> out) const {
  if (offset > size_ || out.size() > size_ - offset) bug("a read leaves its file");
  if (out.empty()) return;
  for (auto piece = piece_at(offset); !out.empty(); ++piece) {
    const uint64_t start = offset - piece->offset;
    const auto count = static_cast<size_t>(std::min<uint64_t>(out.size(), piece->data.byte_size() - start));
    read_any_range(piece->data, start, out.first(count));
    out = out.subspan(count);
    offset += count;
  }
}

uint64_t WritePlan::chunk_end(uint64_t offset, uint64_t budget) const {
  if (budget >= size_ - offset) return size_;
  const Piece& last = *piece_at(offset + budget);
  constexpr uint64_t kElementAlignment = 16;
  // A recipe that is cut in two may read its input twice, so the part ends before it, if that leaves anything.
  const bool ends_before_last = !last.data.range() && last.offset >= offset + kElementAlignment;
  const uint64_t wanted = ends_before_last ? last.offset : offset + budget;
  const uint64_t end = wanted / kElementAlignment * kElementAlignment;
  return end > offset ? end : offset + budget;
}

Bytes WritePlan::bytes() const {
  Bytes all(size_);
  read(0, all);
  return all;
}

SourcePtr planned_source(std::string name, WritePlan plan) {
  return std::make_shared<PlannedSource>(std::move(name), std::move(plan));
}

}  // namespace circlet
