// Building a branch or a loop's body. ONNX lets one read any value around it; in Circle each must be passed in.
#pragma once

#include "formats/onnx/scope.h"

namespace circlet::onnx {

class Subgraph {
 public:
  // A value of the outer graph, and the one that stands for it here.
  struct Argument {
    Value outer, inner;
  };

  Subgraph(Graph& outer, std::string name);

  Graph& graph() const { return graph_; }
  // A tensor that close() can make an input.
  Value parameter(Type type);
  // A constant is copied. Anything else becomes an argument, as do the open sizes that its shape is made of.
  Value capture(Value outer);
  Capture capturer() {
    return [this](Value outer) { return capture(outer); };
  }
  // The captures that the results need.
  std::vector<Argument> arguments_for(const std::vector<Value>& results);
  void close(const std::vector<Value>& inputs, const std::vector<Value>& results);

 private:
  void offer_sizes(const Shape& sizes);

  Graph& outer_;
  Graph& graph_;
  std::map<Value, Value> captured_;
  std::vector<Argument> arguments_;
  std::vector<std::pair<Size, Value>> sizes_;
};

// An IF or a WHILE, whose results have these types.
std::vector<Value> call_subgraphs(Graph& graph, Operation operation, std::vector<Value> inputs,
                                  const std::vector<Type>& types);

// Lowering that may turn out to be the wrong way, and whose problems must then not be reported.
class Attempt {
 public:
  explicit Attempt(Model& model) : problems_(model.problems), first_(problems_.size()) {}

  // Whether a problem at least this severe has been found since the attempt began.
  bool has(Severity severity) const;
  // Removes the problems found since then, and returns them.
  std::vector<Problem> withdraw();

 private:
  std::vector<Problem>& problems_;
  size_t first_;
};

// The truth of a condition of one element, if it is known when converting.
std::optional<bool> known_truth(Value condition);

}  // namespace circlet::onnx
