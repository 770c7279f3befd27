// Reads FlatBuffers tables through a Source. The library's accessors need the whole file in memory, weights and all.
// Every read is checked against the source's size, so no verifier pass is needed.
#pragma once

#include <optional>

#include "support/window.h"

namespace circlet::circle {

// The file, and how much has been decoded from it: tables may share their parts, so a small file can unfold without
// end.
struct FlatFile {
  SourcePtr source;
  uint64_t decoded = 0;

  void spend(uint64_t bytes);
};

// `slot` is a generated VT_ constant.
class FlatTable {
 public:
  FlatTable(FlatFile& file, uint64_t at);
  static FlatTable root(FlatFile& file) { return {file, read_scalar<uint32_t>(*file.source, 0)}; }

  template <class T>
  T scalar(uint16_t slot, T fallback = {}) const {
    const uint64_t at = field(slot);
    return at ? read_scalar<T>(*file_->source, at) : fallback;
  }
  bool flag(uint16_t slot) const { return scalar<uint8_t>(slot) != 0; }
  bool has(uint16_t slot) const { return field(slot) != 0; }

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
  std::optional<FlatTable> table(uint16_t slot) const;
  std::vector<FlatTable> tables(uint16_t slot) const;

 private:
  // Where in the file a field lies, and where one that holds an offset points to. Both give 0 for an absent field.
  uint64_t field(uint16_t slot) const;
  uint64_t target(uint16_t slot) const;

  FlatFile* file_;
  uint64_t at_;
  uint64_t vtable_;
  uint16_t vtable_size_;
};

}  // namespace circlet::circle
