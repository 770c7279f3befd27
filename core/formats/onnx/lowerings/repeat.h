// One loop for Loop, Scan and the recurrent layers. It is unrolled if it is short, or if its body needs what only
// unrolling can tell, such as the length of a sequence. Otherwise it is a WHILE.
#pragma once

#include "formats/onnx/scope.h"

namespace circlet::onnx {

struct Iteration {
  Graph& graph;
  Capture capture;  // Every value from outside the loop must go through it.
  Value index;      // An int32 scalar, from 0.
  Bindings carried;
};

struct LoopResults {
  Bindings carried;
  // From the body, one iteration's. From the loop, those of all iterations along a new first axis.
  std::vector<Value> scanned;
  Value goes_on;  // From the body; empty for "yes".
};

struct LoopPlan {
  std::string name;
  std::optional<Size> trips;  // The most iterations.
  Value starts;               // Empty for "yes".
  Bindings initial;
  // May be called many times, for trials too.
  std::function<LoopResults(const Iteration&)> body;
};

LoopResults repeat(Graph& graph, const LoopPlan& plan);

}  // namespace circlet::onnx
