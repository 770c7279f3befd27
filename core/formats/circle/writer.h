// Plans a Circle or TFLite file: the FlatBuffer, then the weights, which are read only as the plan is.
#pragma once

#include "formats/write_plan.h"
#include "ir/model.h"

namespace circlet::circle {

struct Written {
  WritePlan plan;
  // Whether the weights are addressed by offset and size, as they must be past 2 GB.
  bool external = false;
};

// The largest file that a FlatBuffer's own offsets can span.
constexpr uint64_t kLargestInlineFile = INT32_MAX - 1;

struct WriteOptions {
  // For a runtime that refuses versions of an operator which it would compute rightly. A source's own are lowered too.
  // `min_runtime_version` still goes by what the operators do.
  std::map<Op, int> highest_versions;
  uint64_t largest_inline_file = kLargestInlineFile;
};

// May add an identity node for an output, and warnings to the model's problems.
Written write(Model& model, Format format, const WriteOptions& options = {});

}  // namespace circlet::circle
