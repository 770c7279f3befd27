// Holds a converted model against its source: runs both on the same inputs and compares their outputs. On a mismatch,
// it finds the first inner tensor that differs.
#pragma once

#include <array>

#include "run/trial.h"

namespace circlet {

struct OutputVerdict {
  enum class Outcome : uint8_t { Same, Differs, Uninformative };

  std::string name;
  Outcome outcome;
  Nullable<double> error;  // Null if it is infinite.
  double tolerance = 0;
  std::optional<std::string> note;
};

struct FirstDifference {
  std::string name;  // Of the source's tensor.
  Nullable<double> error;
  Nullable<std::string> node;
  std::vector<std::string> nodes;  // All between it and the tensors that still agree.
};

struct VerifyReport {
  enum class Verdict : uint8_t { Verified, Differs, Inconclusive };

  Verdict verdict;
  std::array<std::string, 2> compared;  // What the two sides are, in words.
  std::vector<OutputVerdict> outputs;
  std::optional<FirstDifference> origin;
  std::optional<std::vector<ProblemInfo>> problems;
};

constexpr double kDefaultTolerance = 1e-3;

struct Comparison {
  Trial reference;
  std::unique_ptr<Model> candidate;
  // It was read from a file, and is not the source's own graph after the rewrites.
  bool candidate_is_file = false;
  InterfaceChanges changes;  // From the reference to the candidate.
  double tolerance = kDefaultTolerance;
  // Other inputs for the reference. They are tried if no output varies from element to element.
  std::function<std::vector<Array>()> second_inputs;
};

VerifyReport verify(Comparison comparison, const Progress& progress);

}  // namespace circlet
