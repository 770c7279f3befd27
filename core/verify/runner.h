// What gives one side of a comparison its values: Circlet, arrays from the user, or a runtime outside the core.
#pragma once

#include "formats/numpy/files.h"
#include "run/trial.h"
#include "support/task.h"

namespace circlet {

class Runner {
 public:
  enum class Kind : uint8_t { Circlet, Given, Runtime };
  struct Facts {
    Kind kind;
    std::string name;
    bool has_inner_tensors;
  };

  explicit Runner(Facts given) : facts(std::move(given)) {}
  virtual ~Runner() = default;

  // An array for each wanted tensor, or the empty one if it has none. The inputs are in the model's order.
  virtual Task<std::vector<Array>> run(std::vector<Array> inputs, std::vector<Output> wanted) = 0;

  const Facts facts;
};

std::unique_ptr<Runner> circlet_runner(Model& model, Progress progress);
// The outputs that some other runtime has computed. The name '' stands for the only output.
std::unique_ptr<Runner> given_outputs(const Model& model, const NamedArrays& arrays);

// Replaces each node's result, before it is read as a wanted value and before later nodes get it.
struct Interference {
  std::function<Array(Value, const Array&)> before_reading, after_reading;
};

// Runs the model on Circlet until it has these values of its main graph.
std::vector<Array> values_of(Model& model, std::span<const Array> inputs, std::span<const Value> wanted,
                             const Progress& progress, const Interference& interference = {});

}  // namespace circlet
