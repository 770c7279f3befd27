#include "formats/onnx/wire_writer.h"

namespace circlet::onnx {
namespace {

uint64_t tag(uint32_t number, WireType type) { return uint64_t{number} << 3 | static_cast<uint8_t>(type); }

}  // namespace

// Merges into the last part where it can, so that neighbouring fields of the source are copied as one range.
void WireWriter::add(const Part& part) {
  size_ += part.bytes.size() + part.range.length;
  SourceRange* last = parts_.empty() ? nullptr : &parts_.back().range;
  if (last && last->length == 0) {
    parts_.back().bytes.append_range(part.bytes);
    *last = part.range;
  } else if (last && part.bytes.empty() && last->offset + last->length == part.range.offset) {
    last->length += part.range.length;
  } else {
    parts_.push_back(part);
  }
}

void WireWriter::add_varint(uint64_t value) {
  Part part;
  for (; value >= 0x80; value >>= 7) part.bytes.push_back(static_cast<std::byte>(value | 0x80));
  part.bytes.push_back(static_cast<std::byte>(value));
  add(part);
}

WireWriter& WireWriter::integer(uint32_t number, uint64_t value) {
  add_varint(tag(number, WireType::Varint));
  add_varint(value);
  return *this;
}

WireWriter& WireWriter::text(uint32_t number, std::string_view value) {
  return bytes(number, std::as_bytes(std::span(value)));
}

WireWriter& WireWriter::bytes(uint32_t number, std::span<const std::byte> value) {
  WireWriter payload;
  payload.add({.bytes = Bytes(value.begin(), value.end())});
  return message(number, payload);
}

WireWriter& WireWriter::message(uint32_t number, const WireWriter& value) {
  add_varint(tag(number, WireType::Delimited));
  add_varint(value.size_);
  for (const Part& part : value.parts_) add(part);
  return *this;
}

WireWriter& WireWriter::copy(const SourcePtr& source, const WireField& field) {
  add({.range = {.source = source, .offset = field.begin, .length = field.end - field.begin}});
  return *this;
}

WritePlan WireWriter::plan() const {
  WritePlan plan;
  for (const Part& part : parts_) {
    plan.append(part.bytes);
    if (part.range.length > 0)
      plan.append(Constant(DType::UINT8, {static_cast<int64_t>(part.range.length)}, part.range));
  }
  return plan;
}

}  // namespace circlet::onnx
