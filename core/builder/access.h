// What only the builder may do. No file outside builder/ includes this, which a test checks.
#pragma once

#include "ir/graph.h"

namespace circlet {

struct BuilderAccess {
  static Type& type(Value value) { return value.tensor().type_; }
  static Node& add_node(Graph& graph, Operation operation, std::vector<Value> inputs, std::vector<Type> results) {
    return graph.add_node(std::move(operation), std::move(inputs), std::move(results));
  }
};

}  // namespace circlet
