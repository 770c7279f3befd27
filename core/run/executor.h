// Runs a model, node by node, with the evaluator that constant folding uses.
//
// Sizes come from the arrays, so a model with open sizes runs at any that are legal. An activation is freed after its
// last use, and an elementwise node writes over it. Weights are read when their layer first runs. The layer keeps them,
// packed, only within a budget, so a model larger than memory still runs.
#pragma once

#include <functional>
#include <unordered_map>

#include "ir/model.h"
#include "support/progress.h"

namespace circlet {

struct RunHooks {
  // After each node of any graph. An operand that is a constant may be empty.
  using Observer =
      std::function<void(const Node& node, std::span<const Array> operands, std::span<const Array> results)>;
  Observer observe;
  // After each node of any graph. The time of a node that calls subgraphs leaves out that of their nodes.
  std::function<void(const Node& node, std::span<const Array> results, double seconds)> on_node;
  // After each node of any graph. It may replace the results. If it returns false for a node of the main graph, the run
  // ends there, without outputs.
  std::function<bool(const Node& node, std::span<Array> results)> intercept;
  // After each node of the main graph.
  Progress on_progress;
};

struct RunLimits {
  // A tab has less memory to spare than a command.
  uint64_t cached_weight_bytes = sizeof(size_t) == 4 ? 512 << 20 : 1 << 30;
  // Over all loops of one run.
  int64_t loop_iterations = 10'000'000;

  // Only a loop would read a weight twice.
  static RunLimits for_one_run(const Model& model) {
    return model.graphs.size() > 1 ? RunLimits() : RunLimits{.cached_weight_bytes = 0};
  }
};

// The model must outlive it, and not change. Each run starts with fresh variables.
class Executor {
 public:
  explicit Executor(Model& model, RunLimits limits = {});
  ~Executor();

  // Inputs and outputs are in the graph's order.
  std::vector<Array> run(std::span<const Array> inputs, const RunHooks& hooks = {});

  uint64_t cached_bytes() const { return cached_bytes_; }

 private:
  struct Plan;
  class Run;

  Plan& plan_of(const Graph& graph);

  Model& model_;
  RunLimits limits_;
  std::unordered_map<const Graph*, std::unique_ptr<Plan>> plans_;
  uint64_t cached_bytes_ = 0;
};

std::vector<Array> run(Model& model, std::span<const Array> inputs, const RunHooks& hooks = {});

}  // namespace circlet
