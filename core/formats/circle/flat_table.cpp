#include "formats/circle/flat_table.h"

#include <bit>

#include "support/error.h"
#include "support/limits.h"

namespace circlet::circle {
namespace {

constexpr int kFirstSlot = 4;

uint64_t bit_of(int slot) { return uint64_t{1} << std::min((slot - kFirstSlot) / 2, 63); }

}  // namespace

void FlatFile::spend(uint64_t bytes) {
  decoded += bytes;
  if (decoded > limits::kGraphBytes)
    fail("the graph takes more than ", byte_count_text(limits::kGraphBytes), ", weights aside");
}

std::string FlatFile::Visit::full_name() const { return owner ? cat(name, " of ", owner->full_name()) : name; }

std::vector<std::string> FlatFile::unread_fields() const {
  std::vector<std::string> sentences;
  for (const Visit& visit : visits) {
    if (visit.unread == 0) continue;
    sentences.push_back(
        cat("field ", std::countr_zero(visit.unread), " of ", visit.full_name(), " is unknown to Circlet"));
  }
  return sentences;
}

// A table starts with the signed distance back to its vtable. That starts with its own size, and then says where in the
// table each field lies.
FlatTable::FlatTable(FlatFile& file, uint64_t at, std::string_view name, const FlatFile::Visit* owner)
    : file_(&file),
      at_(at),
      vtable_(at - static_cast<uint64_t>(int64_t{read_scalar<int32_t>(*file.source, at)})),
      vtable_size_(read_scalar<uint16_t>(*file.source, vtable_)),
      visit_(&file.visits.emplace_back(std::string(name), owner, 0)) {
  constexpr uint64_t kDecodedTableBytes = 128;
  file.spend(kDecodedTableBytes + vtable_size_);
  for (int slot = kFirstSlot; slot + 2 <= vtable_size_; slot += 2) {
    if (has(static_cast<uint16_t>(slot))) visit_->unread |= bit_of(slot);
  }
}

void FlatTable::ignore(uint16_t slot) const { visit_->unread &= ~bit_of(slot); }

uint16_t FlatTable::offset_of(uint16_t slot) const {
  return slot + 2 <= vtable_size_ ? read_scalar<uint16_t>(*file_->source, vtable_ + slot) : 0;
}

uint64_t FlatTable::field(uint16_t slot) const {
  ignore(slot);
  const uint16_t offset = offset_of(slot);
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

std::vector<std::string> FlatTable::strings(uint16_t slot) const {
  std::vector<std::string> items;
  uint64_t at = target(slot);
  for (const uint32_t offset : vector<uint32_t>(slot)) {
    at += sizeof(uint32_t);
    const auto length = read_scalar<uint32_t>(*file_->source, at + offset);
    file_->spend(length + sizeof(std::string));
    file_->source->require(at + offset + sizeof length, length);
    std::string& text = items.emplace_back(length, '\0');
    file_->source->read(at + offset + sizeof length, std::as_writable_bytes(std::span(text)));
  }
  return items;
}

std::optional<FlatTable> FlatTable::table(uint16_t slot, std::string_view name) const {
  const uint64_t at = target(slot);
  return at ? std::optional(FlatTable(*file_, at, name, visit_)) : std::nullopt;
}

std::vector<FlatTable> FlatTable::tables(uint16_t slot, std::string_view name) const {
  std::vector<FlatTable> items;
  uint64_t at = target(slot);
  for (const uint32_t offset : vector<uint32_t>(slot)) {
    at += sizeof(uint32_t);  // Past the vector's length, or the offset before. Each counts from its own place.
    items.push_back({*file_, at + offset, name, nullptr});
  }
  return items;
}

}  // namespace circlet::circle
