#include "formats/circle/buffers.h"

#include <algorithm>
#include <cstring>

namespace circlet::circle {
namespace {

constexpr uint64_t kAlignment = 16;
constexpr uint64_t kLargestEmbedded = 64;

uint64_t aligned(uint64_t offset) { return (offset + kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

uint32_t Buffers::add(const Constant& data, bool must_be_inline) {
  const auto next = static_cast<uint32_t>(tables_.size());
  if (data.byte_size() <= kLargestEmbedded) {
    Bytes bytes(data.byte_size());
    data.read(0, bytes);
    const auto [entry, is_new] =
        by_content_.try_emplace({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, next);
    if (!is_new) return entry->second;
    builder_.ForceVectorAlignment(bytes.size(), 1, kAlignment);
    const auto vector = builder_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    tables_.push_back(fb::CreateBuffer(builder_, vector));
    return next;
  }
  const SourceRange* range = data.range();
  const uint32_t index =
      range ? by_range_.try_emplace({range->source.get(), range->offset, range->length}, next).first->second
            : by_recipe_.try_emplace(data.identity(), next).first->second;
  if (index != next) return index;
  const bool is_inline = must_be_inline || !external_;
  payloads_.push_back({.index = next, .data = data, .is_inline = is_inline});
  // A field at its default would be left out, so each gets a placeholder that plan() overwrites.
  if (is_inline)
    tables_.push_back(fb::CreateBuffer(builder_, /*data=*/tables_[0].o));
  else
    tables_.push_back(fb::CreateBuffer(builder_, /*data=*/0, /*offset=*/1, /*size=*/data.byte_size()));
  return next;
}

flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<fb::Buffer>>> Buffers::finish() {
  return builder_.CreateVector(tables_);
}

WritePlan Buffers::plan() const {
  uint8_t* const start = builder_.GetBufferPointer();
  const auto* tables = fb::GetModel(start)->buffers();
  // Inline payloads come first, where 32-bit offsets reach them.
  std::vector<Payload> payloads = payloads_;
  std::ranges::stable_partition(payloads, &Payload::is_inline);

  std::vector<uint64_t> offsets;
  uint64_t end = builder_.GetSize();
  for (const Payload& payload : payloads) {
    const uint64_t length_bytes = payload.is_inline ? sizeof(uint32_t) : 0;
    const uint64_t offset = aligned(end + length_bytes);
    offsets.push_back(offset);
    end = offset + payload.data.byte_size();
    auto* table =
        const_cast<flatbuffers::Table*>(reinterpret_cast<const flatbuffers::Table*>(tables->Get(payload.index)));
    if (!payload.is_inline) {
      flatbuffers::WriteScalar(table->GetAddressOf(fb::Buffer::VT_OFFSET), offset);
      continue;
    }
    if (external_ && end > INT32_MAX)
      unsupported("the metadata, strings and 4-bit weights, which must be stored inline, take more than 2 GB");
    uint8_t* field = table->GetAddressOf(fb::Buffer::VT_DATA);
    const uint64_t vector_start = offset - length_bytes;
    flatbuffers::WriteScalar(field, static_cast<uint32_t>(vector_start - (field - start)));
  }

  WritePlan plan;
  plan.append(std::as_bytes(std::span(start, builder_.GetSize())));
  for (size_t i = 0; i < payloads.size(); ++i) {
    Bytes lead(offsets[i] - plan.size());  // Padding, which ends with an inline vector's length.
    if (payloads[i].is_inline) {
      const auto length = static_cast<uint32_t>(payloads[i].data.byte_size());
      std::memcpy(&lead[lead.size() - sizeof length], &length, sizeof length);
    }
    plan.append(lead);
    plan.append(payloads[i].data);
  }
  plan.append_zeros(aligned(end) - end);
  return plan;
}

}  // namespace circlet::circle
