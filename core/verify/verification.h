// Holds a converted model against a reference: the source on Circlet or on another runtime, or outputs that are given.
//
// Both sides run on the same inputs, and outputs that are within the tolerance settle it. Otherwise the model is
// checked layer by layer (layers.h), which names a layer that is wrong. If none is, the outputs may still be as far
// apart as rounding alone moves the source (noise.h).
#pragma once

#include "verify/report.h"
#include "verify/runner.h"

namespace circlet {

struct Comparison {
  enum class Candidate : uint8_t {
    Graph,    // The source's own graph after the rewrites.
    Written,  // The bytes of Circlet's conversion, whose interface `changes` describes in full.
    File,     // A file of the user's, which may have been made with other options or another tool.
  };

  Trial source;
  std::shared_ptr<Model> candidate;
  Candidate kind = Candidate::Graph;
  InterfaceChanges changes;  // From the source to the candidate.
  // What runs each of them in place of Circlet, if anything.
  std::unique_ptr<Runner> reference_runner, candidate_runner;
  // If it is given, it alone decides.
  std::optional<double> tolerance;
  // Other inputs for the source, if any are random. They are tried if no output varies from element to element.
  std::function<std::vector<Array>()> second_inputs;
  std::vector<std::string> adapted;
  Progress progress;
};

Task<VerifyReport> verify(Comparison comparison);

}  // namespace circlet
