// A protobuf message being put together from new fields and from fields of a source, which are not read.
#pragma once

#include "formats/onnx/wire.h"
#include "formats/write_plan.h"

namespace circlet::onnx {

class WireWriter {
 public:
  WireWriter& integer(uint32_t number, uint64_t value);
  WireWriter& text(uint32_t number, std::string_view value);
  WireWriter& bytes(uint32_t number, std::span<const std::byte> value);
  WireWriter& message(uint32_t number, const WireWriter& value);
  WireWriter& copy(const SourcePtr& source, const WireField& field);

  WritePlan plan() const;

 private:
  // New bytes, and then a range of the source.
  struct Part {
    Bytes bytes;
    SourceRange range;
  };

  void add(const Part& part);
  void add_varint(uint64_t value);

  std::vector<Part> parts_;
  uint64_t size_ = 0;
};

}  // namespace circlet::onnx
