// What can be asked of a model. In JSON, a member's key is its name in camel case, and the members of `shapes`,
// `edits`, `quantization` and `options` stand beside the others. wasm/src/types.ts documents each, and a test keeps the
// two in step.
#pragma once

#include "edit/request.h"
#include "formats/shape_request.h"
#include "quantize/request.h"
#include "targets/target.h"

namespace circlet {

enum class IoLayout : uint8_t { Nhwc };
enum class ModelStage : uint8_t { Source, Converted };

struct InspectOptions {
  ShapeRequest shapes;
  bool tensors = true;
  std::optional<TargetName> target;
  EditOptions edits;
  std::optional<Scheme> quantize;  // It only tells that the 8-bit and 16-bit edges will come from quantizing.
};

struct OptimizeOptions {
  ShapeRequest shapes;
  std::optional<Format> format;  // That of the target, or else Circle.
  std::optional<TargetName> target;
  std::optional<int64_t> level;
  std::vector<std::string> flags;  // "--fuse_instnorm", "--no-fuse_gelu", "--change_outputs=a,b". Later ones win.
  std::string config;              // apply_config() turns it into a level and flags, before the pipeline runs.
  std::optional<IoLayout> io_layout;
  QuantizeOptions quantization;
  EditOptions edits;
};

struct ConvertOptions {
  OptimizeOptions options;
  std::optional<std::string> name;
};

struct GraphOptions {
  OptimizeOptions options;
  ModelStage stage = ModelStage::Source;
};

struct RunOptions {
  OptimizeOptions options;
  int64_t seed = 0;
  ModelStage stage = ModelStage::Source;
  std::vector<std::string> keep;
  int64_t repeat = 1;
};

struct VerifyOptions {
  OptimizeOptions options;
  int64_t seed = 0;
  std::optional<double> tolerance;
};

}  // namespace circlet
