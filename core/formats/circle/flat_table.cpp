#include "formats/circle/flat_table.h"

#include "support/error.h"
#include "support/limits.h"

namespace circlet::circle {

void FlatFile::spend(uint64_t bytes) {
  decoded += bytes;
  if (decoded > limits::kGraphBytes)
    fail("the graph takes more than ", byte_count_text(limits::kGraphBytes), ", weights aside");
}

// A table starts with the signed distance back to its vtable. That starts with its own size, and then says where in the
// table each field lies.
FlatTable::FlatTable(FlatFile& file, uint64_t at)
    : file_(&file),
      at_(at),
      vtable_(at - static_cast<uint64_t>(int64_t{read_scalar<int32_t>(*file.source, at)})),
      vtable_size_(read_scalar<uint16_t>(*file.source, vtable_)) {
  constexpr uint64_t kDecodedTableBytes = 128;
  file.spend(kDecodedTableBytes);
}

uint64_t FlatTable::field(uint16_t slot) const {
  const uint16_t offset = slot + 2 <= vtable_size_ ? read_scalar<uint16_t>(*file_->source, vtable_ + slot) : 0;
  return offset ? at_ + offset : 0;
}

uint64_t FlatTable::target(uint16_t slot) const {
  const uint64_t at = field(slot);
  return at ? at + read_scalar<uint32_t>(*file_->source, at) : 0;
}

SourceRange FlatTable::elements(uint16_t slot, size_t width) const {
  const uint64_t at = target(slot);
  if (!at) return {file_->source, 0, 0};
  const SourceRange range{file_->source, at + 4, uint64_t{read_scalar<uint32_t>(*file_->source, at)} * width};
  range.source->require(range.offset, range.length);
  return range;
}

std::string FlatTable::string(uint16_t slot) const {
  const std::vector<char> letters = vector<char>(slot);
  return {letters.begin(), letters.end()};
}

std::optional<FlatTable> FlatTable::table(uint16_t slot) const {
  const uint64_t at = target(slot);
  return at ? std::optional(FlatTable(*file_, at)) : std::nullopt;
}

std::vector<FlatTable> FlatTable::tables(uint16_t slot) const {
  std::vector<FlatTable> items;
  uint64_t at = target(slot);
  for (const uint32_t offset : vector<uint32_t>(slot)) {
    at += sizeof(uint32_t);  // Past the vector's length, or the offset before. Each counts from its own place.
    items.emplace_back(*file_, at + offset);
  }
  return items;
}

}  // namespace circlet::circle
