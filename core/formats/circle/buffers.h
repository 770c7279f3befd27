// The buffers of a file being written. Large weights must not pass through the builder, which would hold them all in
// memory. So only small buffers go into the FlatBuffer, and the others, the *payloads*, follow it:
//
//   inline     [FlatBuffer] [length, bytes] ...   A buffer's `data` is a vector past the builder's own bytes.
//   external   [FlatBuffer] [bytes] ...           Its `offset` and `size` give the place in the file.
//
// Either field is written as a placeholder, and patched once the FlatBuffer's size is known.
#pragma once

#include <map>
#include <unordered_map>

#include "formats/write_plan.h"
#include "model_generated.h"

namespace circlet::circle {

class Buffers {
 public:
  Buffers(flatbuffers::FlatBufferBuilder& builder, bool external) : builder_(builder), external_(external) {}

  // The index of a buffer with these bytes. Constants share one if they are seen to be equal without reading weights.
  // Some readers take only inline data for metadata, strings and 4-bit values.
  uint32_t add(const Constant& data, bool must_be_inline);
  flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<fb::Buffer>>> finish();
  // Call once the builder has finished.
  WritePlan plan() const;

 private:
  struct Payload {
    uint32_t index;
    Constant data;
    bool is_inline;
  };

  flatbuffers::FlatBufferBuilder& builder_;
  bool external_;
  std::vector<flatbuffers::Offset<fb::Buffer>> tables_{fb::CreateBuffer(builder_)};
  std::vector<Payload> payloads_;
  std::map<const void*, uint32_t> by_recipe_;
  std::map<std::tuple<const Source*, uint64_t, uint64_t>, uint32_t> by_range_;
  std::unordered_map<std::string, uint32_t> by_content_;
};

}  // namespace circlet::circle
