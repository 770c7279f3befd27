#include "formats/onnx/wire.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "support/error.h"
#include "support/limits.h"

namespace circlet::onnx {
namespace {

constexpr size_t kLongestVarint = 10;
constexpr uint64_t kHighestFieldNumber = (1 << 29) - 1;

std::optional<uint64_t> take_fixed(std::span<const std::byte>& bytes, size_t width) {
  if (bytes.size() < width) return std::nullopt;
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), width);
  bytes = bytes.subspan(width);
  return bits;
}

}  // namespace

std::optional<uint64_t> take_varint(std::span<const std::byte>& bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < std::min(bytes.size(), kLongestVarint); ++i) {
    const auto byte = std::to_integer<uint64_t>(bytes[i]);
    value |= (byte & 0x7F) << (7 * i);
    if (byte < 0x80) {
      bytes = bytes.subspan(i + 1);
      return value;
    }
  }
  return std::nullopt;
}

std::optional<WireField> WireReader::next() {
  if (at_ >= end_) return std::nullopt;
  std::array<std::byte, 2 * kLongestVarint> buffer;
  const auto head = std::span(buffer).first(std::min<uint64_t>(buffer.size(), end_ - at_));
  source_->read(at_, head);
  std::span<const std::byte> rest = head;
  const auto offset = [&] { return at_ + (head.size() - rest.size()); };

  const uint64_t tag = take_varint(rest).value_or(0);
  const uint64_t number = tag >> 3;
  if (number == 0 || number > kHighestFieldNumber) damaged(at_, "a field has no valid number");
  WireField field{.number = static_cast<uint32_t>(number),
                  .type = static_cast<WireType>(tag & 7),
                  .begin = at_,
                  .payload = offset()};
  std::optional<uint64_t> value;
  if (field.type == WireType::Varint || field.type == WireType::Delimited) {
    value = take_varint(rest);
  } else if (field.type == WireType::Fixed32 || field.type == WireType::Fixed64) {
    value = take_fixed(rest, field.type == WireType::Fixed32 ? 4 : 8);
  } else {
    damaged(at_, "a field has no valid type");
  }
  if (!value) damaged(at_, "a number is cut short");
  field.value = *value;
  field.end = offset();
  if (field.type == WireType::Delimited) {
    field.payload = field.end;
    if (field.value > end_ - field.payload) {
      damaged(at_, cat("a field of ", field.value, " bytes starts where only ", end_ - field.payload, " are left"));
    }
    field.end += field.value;
  }
  at_ = field.end;
  return field;
}

WireReader WireReader::message(const WireField& field) const {
  expect(field, WireType::Delimited);
  return {*source_, field.payload, field.end};
}

std::string WireReader::text(const WireField& field) const {
  expect(field, WireType::Delimited);
  if (field.value > limits::kGraphBytes) damaged(field.begin, cat("a text is ", byte_count_text(field.value), " long"));
  std::string text(field.value, '\0');
  source_->read(field.payload, std::as_writable_bytes(std::span(text)));
  return text;
}

int64_t WireReader::integer(const WireField& field) const {
  expect(field, WireType::Varint);
  return static_cast<int64_t>(field.value);
}

float WireReader::real(const WireField& field) const {
  expect(field, WireType::Fixed32);
  return std::bit_cast<float>(static_cast<uint32_t>(field.value));
}

void WireReader::expect(const WireField& field, WireType type) const {
  if (field.type != type) damaged(field.begin, cat("field ", field.number, " has the wrong type"));
}

void WireReader::damaged(uint64_t offset, std::string_view what) const {
  fail("'", source_->name(), "' is truncated or damaged: at byte ", offset, ", ", what,
       ". Download or export it again");
}

}  // namespace circlet::onnx
