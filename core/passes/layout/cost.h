// What the transposes of a graph cost, now and if some nodes changed their layout.
//
// A tensor is produced in one order of its axes, and each reader wants it in some order. Every distinct order that is
// wanted, other than the produced one, costs one TRANSPOSE. Counting like this sees through the transposes that are
// in the graph now, so it also tells which of them would cancel or be shared.
#pragma once

#include "passes/layout/permute.h"

namespace circlet::passes {

class TransposeCosts {
 public:
  // Suppose that the node works in the changed layout, or again in its own. Each returns how much the cost rises.
  int64_t change(const Node& node, const LayoutChange& change) { return suppose(node, change, true); }
  int64_t change_back(const Node& node, const LayoutChange& change) { return suppose(node, change, false); }

 private:
  // Orders are relative to the tensor as it is in the graph.
  struct Orders {
    Permutation produced;
    std::map<Permutation, int64_t> readers;

    int64_t cost(const Shape& shape) const;
  };

  int64_t suppose(const Node& node, const LayoutChange& change, bool is_changed);
  int64_t move_reader(Value input, const Permutation& order, int64_t readers);
  Orders& orders_of(Value tensor);

  std::map<Value, Orders> orders_;
};

}  // namespace circlet::passes
