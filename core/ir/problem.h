// What is wrong with a model, or worth knowing about it.
#pragma once

#include <string>

#include "kernels/dims.h"
#include "support/nullable.h"

namespace circlet {

enum class Severity : uint8_t {
  Note,
  Warning,
  Unsupported,  // A shape check carries on; a conversion that needs the node fails.
  Error,
};

// Sizes near a given one that do meet the model's conditions.
struct Suggestion {
  std::string input;
  int64_t axis;
  std::string symbol;
  int64_t given;
  Dims sizes;
};

struct Problem {
  Severity severity;
  std::optional<uint32_t> source_node;
  std::string message;
  std::vector<Suggestion> suggestions;
};

// A Problem as reports give it.
struct ProblemInfo {
  enum class Level : uint8_t { Note, Warning, Error };

  Level severity;
  Nullable<std::string> node;
  Nullable<std::string> operator_;
  std::string message;
  std::optional<bool> unsupported;
  std::optional<std::vector<Suggestion>> suggestions;
};

}  // namespace circlet
