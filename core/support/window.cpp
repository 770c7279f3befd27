#include "support/window.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace circlet {
namespace {

constexpr size_t kPageBytes = 64 << 10;
constexpr size_t kPages = 64;
// Longer reads are of weights, which are read once and would only push the pages out.
constexpr size_t kDirectBytes = 4 << 10;

class Window final : public Source {
 public:
  explicit Window(SourcePtr source) : Source(source->name(), source->size()), source_(std::move(source)) {}

  const Source& source() const { return *source_; }

 private:
  struct Page {
    uint64_t number = UINT64_MAX;
    Bytes bytes;
  };

  void fetch(uint64_t offset, std::span<std::byte> out) const override {
    if (out.size() >= kDirectBytes) {
      source_->read(offset, out);
      return;
    }
    while (!out.empty()) {
      const Bytes& bytes = page(offset / kPageBytes);
      const size_t start = offset % kPageBytes;
      const size_t count = std::min(out.size(), bytes.size() - start);
      std::memcpy(out.data(), bytes.data() + start, count);
      out = out.subspan(count);
      offset += count;
    }
  }

  const Bytes& page(uint64_t number) const {
    if (pages_[latest_].number == number) return pages_[latest_].bytes;
    const auto found = std::ranges::find(pages_, number, &Page::number);
    if (found != pages_.end()) {
      latest_ = found - pages_.begin();
    } else {  // The page that was loaded first makes room.
      latest_ = loads_ % kPages;
      ++loads_;
    }
    Page& page = pages_[latest_];
    if (page.number != number) {
      page.number = UINT64_MAX;  // In case the read throws.
      page.bytes.resize(std::min<uint64_t>(kPageBytes, size() - number * kPageBytes));
      source_->read(number * kPageBytes, page.bytes);
      page.number = number;
    }
    return page.bytes;
  }

  SourcePtr source_;
  mutable std::array<Page, kPages> pages_;
  mutable size_t latest_ = 0;
  mutable size_t loads_ = 0;
};

}  // namespace

SourcePtr windowed(SourcePtr source) { return std::make_shared<Window>(std::move(source)); }

const Source& unwindowed(const Source& source) {
  const auto* window = dynamic_cast<const Window*>(&source);
  return window ? unwindowed(window->source()) : source;
}

}  // namespace circlet
