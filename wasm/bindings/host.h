// What crosses between the core and the worker's JavaScript: sources, bytes and failures.
#pragma once

#include <emscripten/val.h>

#include "support/source.h"

namespace circlet {

using emscripten::val;

// Wraps a `Reader` of wasm/src/worker/readers.ts.
class HostSource final : public Source {
 public:
  HostSource(std::string name, val reader);

  const val& reader() const { return reader_; }

 private:
  void fetch(uint64_t offset, std::span<std::byte> out) const override;

  val reader_;
};

// A Uint8Array over the heap. It is valid until the heap next grows.
val view_of(std::span<const std::byte> bytes);

// {value} or {error: {kind, message}}. What JavaScript throws is not caught here, nor anywhere in the core, so a
// failed read cannot pass for a fault of one node.
val outcome_of(const std::function<val()>& action);

}  // namespace circlet
