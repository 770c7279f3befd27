// Serves the many small reads of a parser from a few cached pages, since one read costs about 1 ms in a browser.
#pragma once

#include "support/source.h"

namespace circlet {

// The same bytes and name as `source`. Large reads go straight through.
SourcePtr windowed(SourcePtr source);
// What a window looks at, or `source` itself if it is no window.
const Source& unwindowed(const Source& source);

template <class T>
T read_scalar(const Source& source, uint64_t offset) {
  T value;
  source.read(offset, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

}  // namespace circlet
