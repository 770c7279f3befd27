#include "support/source.h"

#include <cstring>

#include "support/error.h"

namespace circlet {
namespace {

class MemorySource final : public Source {
 public:
  MemorySource(std::string name, Bytes bytes) : Source(std::move(name), bytes.size()), bytes_(std::move(bytes)) {}

 private:
  void fetch(uint64_t offset, std::span<std::byte> out) const override {
    std::memcpy(out.data(), bytes_.data() + offset, out.size());
  }

  Bytes bytes_;
};

}  // namespace

void Source::require(uint64_t offset, uint64_t length) const {
  if (contains(offset, length)) return;
  if (size_ == 0) fail("'", name_, "' is missing or empty");
  fail("'", name_, "' is truncated or damaged: it has ", size_, " bytes, but ", length, " are needed at offset ",
       offset, ". Download or copy it again");
}

void Source::read(uint64_t offset, std::span<std::byte> out) const {
  if (out.empty()) return;
  require(offset, out.size());
  fetch(offset, out);
}

SourcePtr memory_source(std::string name, Bytes bytes) {
  return std::make_shared<MemorySource>(std::move(name), std::move(bytes));
}

SourcePtr missing_source(std::string name) { return memory_source(std::move(name), {}); }

}  // namespace circlet
