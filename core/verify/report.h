// What a verification has found. wasm/src/types.ts documents each field.
#pragma once

#include <array>
#include <vector>

#include "ir/problem.h"
#include "support/nullable.h"

namespace circlet {

struct OutputVerdict {
  enum class Outcome : uint8_t { Same, Differs, Uninformative };

  std::string name;
  Outcome outcome;
  Nullable<double> error;  // Null if it is infinite, or was not measured.
  double tolerance = 0;
  std::optional<double> noise;
  std::optional<std::string> note;
};

struct FirstDifference {
  std::string name;  // Of the source's tensor.
  Nullable<double> error;
  Nullable<std::string> node;      // The main one of `nodes`.
  std::vector<std::string> nodes;  // The source nodes that the layer computes.
};

// Whether each side's outputs came from something other than Circlet.
struct Independence {
  bool source = false;
  bool result = false;
};

struct VerifyReport {
  enum class Verdict : uint8_t { Verified, Differs, Inconclusive };

  Verdict verdict;
  std::string summary;
  std::array<std::string, 2> compared;  // What the two sides are, in words.
  Independence independent;
  std::vector<OutputVerdict> outputs;
  std::optional<FirstDifference> origin;
  // In sentences.
  std::vector<std::string> checked, unchecked, adapted;
  std::vector<std::string> random_inputs;
  std::optional<std::vector<ProblemInfo>> problems;
};

}  // namespace circlet
