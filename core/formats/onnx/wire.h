// Protobuf's wire format, read field by field from a source of any size. A payload is read only when it is asked for.
//
//   for (WireReader fields(source); const auto field = fields.next();) {
//     if (field->number == 7) parse_graph(fields.message(*field));
//   }
#pragma once

#include <optional>

#include "support/source.h"

namespace circlet::onnx {

enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

struct WireField {
  uint32_t number;
  WireType type;
  uint64_t value;    // The number, its bits, or the length of a delimited payload.
  uint64_t begin;    // Offset of the tag.
  uint64_t payload;  // Offset past the tag, and past the length if there is one.
  uint64_t end;
};

// Removes one varint from the front of `bytes`. Absent if it is cut short or has more than ten bytes.
std::optional<uint64_t> take_varint(std::span<const std::byte>& bytes);

// The fields of one message. The source should be windowed(), and must outlive the reader.
class WireReader {
 public:
  explicit WireReader(const Source& source) : WireReader(source, 0, source.size()) {}
  WireReader(const Source& source, uint64_t begin, uint64_t end) : source_(&source), at_(begin), end_(end) {}

  // Absent at the end of the message. Throws on anything that is not a field within it.
  std::optional<WireField> next();

  // Each throws if the field has another wire type.
  WireReader message(const WireField& field) const;
  std::string text(const WireField& field) const;
  int64_t integer(const WireField& field) const;
  float real(const WireField& field) const;
  void expect(const WireField& field, WireType type) const;

 private:
  [[noreturn]] void damaged(uint64_t offset, std::string_view what) const;

  const Source* source_;
  uint64_t at_;
  uint64_t end_;
};

}  // namespace circlet::onnx
