// Reads FlatBuffers tables through a Source. The library's accessors need the whole file in memory, weights and all.
// Every read is checked against the source's size, so no verifier pass is needed.
//
// The formats keep gaining fields, and one that is passed over can change what the rest means. So each table notes
// which of its fields have been read, and the file lists all that are left.
#pragma once

#include <deque>
#include <optional>

#include "support/window.h"

namespace circlet::circle {

struct FlatFile {
  // A table that has been opened.
  struct Visit {
    std::string name;  // For a message: "a buffer", "tensor 'w'".
    const Visit* owner;
    uint64_t unread;  // A bit for each field that is set. The last stands for all further ones too.

    std::string full_name() const;
  };

  SourcePtr source;
  // Tables may share their parts, so a small file can unfold without end.
  uint64_t decoded = 0;
  std::deque<Visit> visits;

  void spend(uint64_t bytes);
  // A sentence for each table that has a field which was neither read nor ignored.
  std::vector<std::string> unread_fields() const;
};

// `slot` is a generated VT_ constant.
class FlatTable {
 public:
  static FlatTable root(FlatFile& file) { return {file, read_scalar<uint32_t>(*file.source, 0), "the model", nullptr}; }

  std::string name() const { return visit_->full_name(); }
  void rename(std::string name) const { visit_->name = std::move(name); }
  bool has_unread() const { return visit_->unread != 0; }
  // For a field that is known to make no difference.
  void ignore(uint16_t slot) const;

  template <class T>
  T scalar(uint16_t slot, T fallback = {}) const {
    const uint64_t at = field(slot);
    return at ? read_scalar<T>(*file_->source, at) : fallback;
  }
  bool flag(uint16_t slot) const { return scalar<uint8_t>(slot) != 0; }
  // This does not count as reading it.
  bool has(uint16_t slot) const { return offset_of(slot) != 0; }

  // Where in the file it lies, and what a field that holds an offset points to; 0 if that is absent.
  uint64_t position() const { return at_; }
  uint64_t target(uint16_t slot) const;
  // Where a vector's elements lie. Empty if it is absent.
  SourceRange elements(uint16_t slot, size_t width) const;
  template <class T>
  std::vector<T> vector(uint16_t slot) const {
    const SourceRange range = elements(slot, sizeof(T));
    file_->spend(range.length);
    std::vector<T> items(range.length / sizeof(T));
    range.source->read(range.offset, std::as_writable_bytes(std::span(items)));
    return items;
  }
  std::string string(uint16_t slot) const;
  std::vector<std::string> strings(uint16_t slot) const;
  // A message calls the table "`name` of" this one.
  std::optional<FlatTable> table(uint16_t slot, std::string_view name) const;
  // A message calls each just `name`.
  std::vector<FlatTable> tables(uint16_t slot, std::string_view name) const;

 private:
  FlatTable(FlatFile& file, uint64_t at, std::string_view name, const FlatFile::Visit* owner);

  uint16_t offset_of(uint16_t slot) const;
  // Where in the file a field lies; 0 if it is absent.
  uint64_t field(uint16_t slot) const;

  FlatFile* file_;
  uint64_t at_;
  uint64_t vtable_;
  uint16_t vtable_size_;
  FlatFile::Visit* visit_;
};

}  // namespace circlet::circle
