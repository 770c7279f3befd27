// The answers. In JSON, a member's key is its name in camel case, and an empty std::optional is left out.
// wasm/src/types.ts documents each, and a test keeps the two in step.
#pragma once

#include <variant>

#include "quantize/report.h"
#include "run/trial.h"
#include "targets/target.h"
#include "verify/report.h"

namespace circlet {

// A number, an expression, or nothing if it depends on data.
using SizeInfo = std::variant<std::monostate, int64_t, std::string>;

struct TensorInfo {
  std::string name;
  std::string dtype;
  Nullable<std::vector<SizeInfo>> shape;
  std::optional<bool> constant;
  std::optional<std::string> node;
};

struct ConditionInfo {
  std::string holds;
  std::string node;
  std::vector<std::string> symbols;
};

struct ObstacleInfo {
  std::string node;
  std::string operator_;
  std::string reason;
};

struct TargetReport {
  TargetName name;
  std::vector<ObstacleInfo> obstacles;
  std::vector<ObstacleInfo> fallback;
  Counts rewrites;
  std::optional<uint64_t> arena_bytes;
  std::optional<std::vector<std::string>> resolver_calls;
};

struct RuntimeHint {
  TargetName target;
  std::string reason;
};

struct Report {
  Format format;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<TensorInfo> tensors;
  Counts operators;
  std::vector<ConditionInfo> conditions;
  std::vector<ProblemInfo> problems;
  int64_t parameters = 0;
  SizeInfo multiply_adds;
  std::vector<DataFile> data_files;
  std::optional<TargetReport> target;
};

template <class T>
struct BeforeAndAfter {
  T before;
  T after;
};

struct InterfaceChangeInfo {
  Side side;
  uint64_t position;
  std::string name;
  std::optional<Permutation> axis_order;
  std::optional<InterfaceChange::SizeFixed> fixed_size;
  std::optional<std::string> source_tensor;
  std::optional<uint64_t> source_position;
  std::optional<std::string> source_name;
  std::optional<std::vector<float>> mean;
  std::optional<std::vector<float>> deviation;
  std::optional<std::string> source_dtype;
  std::optional<bool> axis_added;
  std::optional<float> scale;
  std::optional<int64_t> zero_point;
};

struct ConvertReport {
  enum class Layout : uint8_t { Inline, External };

  Format format;
  Layout layout;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<InterfaceChangeInfo> interface_changes;
  BeforeAndAfter<uint64_t> bytes;
  BeforeAndAfter<Counts> operators;
  Counts rules;
  std::vector<ConditionInfo> conditions;
  std::vector<ProblemInfo> problems;
  std::optional<VerifyReport> verification;
  std::optional<TargetReport> target;
  std::vector<RuntimeHint> unsupported_by;
  std::optional<QuantizationReport> quantization;
};

struct PassInfo {
  std::string name;
  std::string description;
  Nullable<int64_t> level;
  bool takes_value = false;
  bool changes_results = false;
};

struct QuantizationInfo {
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  int64_t axis;
};

// JSON has no numbers for "NaN", "Infinity" and "-Infinity", so these go as text, which the API turns back.
using ElementInfo = std::variant<double, std::string>;

struct GraphTensor {
  TensorInfo info;
  std::optional<uint64_t> bytes;
  std::optional<std::vector<ElementInfo>> preview;
  std::optional<QuantizationInfo> quantization;
};

struct GraphNode {
  std::string name;
  std::string operator_;
  Dims inputs;
  Dims outputs;
  std::vector<std::pair<std::string, std::string>> attributes;
  std::vector<std::string> sources;
  std::optional<std::string> source;
  std::optional<bool> auxiliary;
  std::optional<std::vector<std::string>> input_roles;
  std::optional<Dims> bodies;
};

struct GraphBody {
  std::string role;
  std::vector<GraphNode> nodes;
  Dims inputs;
  Dims outputs;
};

struct GraphView {
  std::vector<GraphNode> nodes;
  std::vector<GraphTensor> tensors;
  Dims inputs;
  Dims outputs;
  std::vector<GraphBody> bodies;
  std::optional<std::vector<ProblemInfo>> problems;
};

// What `circlet run --json` prints.
struct ArraySummary {
  std::string name;
  std::string dtype;
  Dims shape;
  std::optional<std::array<double, 2>> range;
  std::optional<std::string> file;
};

struct RunSummary {
  std::vector<ArraySummary> inputs;
  std::vector<ArraySummary> outputs;
  double milliseconds;
  OperatorTimes operators;
};

// What a configuration of ONE's stands for.
struct LevelAndFlags {
  int64_t level = 2;
  std::vector<std::string> flags;
};

}  // namespace circlet
