// A file that is yet to be written: pieces that are bytes in memory, untouched ranges of a source, or recipes.
// Whoever owns the destination pulls the bytes, so the same plan serves a disk, a stream and a Blob of file slices.
#pragma once

#include "ir/constants/constant.h"

namespace circlet {

class WritePlan {
 public:
  struct Piece {
    uint64_t offset;
    Constant data;  // data.range() tells whether it is an untouched range.
  };

  void append(Constant data);
  void append(std::span<const std::byte> bytes);
  void append_zeros(uint64_t count);

  uint64_t size() const { return size_; }
  const std::vector<Piece>& pieces() const { return pieces_; }

  // Any range of the file. It is fastest in order, in parts of chunk_end(offset) - offset bytes.
  void read(uint64_t offset, std::span<std::byte> out) const;
  // Where a part that starts at `offset` should end, at most `budget` bytes on, so that few tensors are cut in two.
  uint64_t chunk_end(uint64_t offset, uint64_t budget) const;
  const Constant& data_at(uint64_t offset) const { return piece_at(offset)->data; }
  // The whole file, for small ones.
  Bytes bytes() const;

 private:
  std::vector<Piece>::const_iterator piece_at(uint64_t offset) const;

  std::vector<Piece> pieces_;
  uint64_t size_ = 0;
};

// The file, to be read without ever being written.
SourcePtr planned_source(std::string name, WritePlan plan);

}  // namespace circlet
