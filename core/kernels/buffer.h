// Uninitialized memory that starts on a cache line, so that no vector straddles two.
#pragma once

#include <cstddef>
#include <memory>

namespace circlet {

using Buffer = std::shared_ptr<std::byte[]>;

inline Buffer make_buffer(size_t bytes) {
  constexpr size_t kLine = 64;
  // Most arrays are a few sizes or axes, for which a line would be mostly waste.
  const size_t slack = bytes < 4 * kLine ? 0 : kLine;
  const auto words = std::make_shared_for_overwrite<std::max_align_t[]>((bytes + slack) / sizeof(std::max_align_t) + 1);
  void* start = words.get();
  size_t room = bytes + slack;
  if (slack > 0) std::align(kLine, bytes, start, room);
  return {words, static_cast<std::byte*>(start)};
}

}  // namespace circlet
