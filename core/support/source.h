// Where a model's bytes come from. Nothing assumes that a source fits in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/error.h"

namespace circlet {

using Bytes = std::vector<std::byte>;

class Source {
 public:
  Source(std::string name, uint64_t size) : name_(std::move(name)), size_(size) {}
  virtual ~Source() = default;

  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }
  bool contains(uint64_t offset, uint64_t length) const { return offset <= size_ && length <= size_ - offset; }

  // Throws, with the likely cause, unless the source contains the range.
  void require(uint64_t offset, uint64_t length) const;
  // Fills `out` or throws.
  void read(uint64_t offset, std::span<std::byte> out) const;

 private:
  // Called with a non-empty range that lies within the source. Throws ReadFailure.
  virtual void fetch(uint64_t offset, std::span<std::byte> out) const = 0;

  std::string name_;
  uint64_t size_;
};

using SourcePtr = std::shared_ptr<const Source>;

struct SourceRange {
  SourcePtr source;
  uint64_t offset = 0;
  uint64_t length = 0;

  bool operator==(const SourceRange&) const = default;
};

// A data file is there, but cannot be had. The message follows its name.
struct Unreachable : Error {
  using Error::Error;
};

// Opens a data file by its path relative to the model, with forward slashes. Null if there is none.
using DataFileOpener = std::function<SourcePtr(const std::string& location)>;

SourcePtr memory_source(std::string name, Bytes bytes);

// Stands for a data file that was not supplied: it has no bytes, and reading it says so.
SourcePtr missing_source(std::string name);

}  // namespace circlet
