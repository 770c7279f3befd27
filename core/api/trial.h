// A loaded model with its inputs chosen: what running and verifying share.
#pragma once

#include "api/run.h"
#include "run/executor.h"

namespace circlet {

class Trial {
 public:
  // `is_rewritten`: only the tensors' own names still tell which source tensors they stand for.
  Trial(std::unique_ptr<Model> loaded, std::vector<Array> arrays, bool is_rewritten);

  // The source at the sizes of its inputs, or the model after the rewrites with the request's sizes left open.
  static Trial of_source(const Session& session, const Json& request, const NamedArrays& given);
  static Trial of_converted(const Session& session, const Json& request, const NamedArrays& given);

  // A tensor that a node of the main graph computes. Empty if there is none of that name.
  Value computed(const std::string& name) const;
  NamedArrays named_inputs() const;
  RunResult run(const std::vector<std::string>& keep, const Progress& progress, int64_t repeats = 1) const;

  std::unique_ptr<Model> model;
  std::vector<Array> inputs;

 private:
  std::map<std::string, Value> computed_;
};

// A whole number in a request. Throws UsageError if it is anything else, or is less than `least`.
int64_t whole_number(const Json& request, const char* key, int64_t least);

}  // namespace circlet
