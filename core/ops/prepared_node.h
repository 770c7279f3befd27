// A node that is run again and again. What follows from its constants and from its operands' shapes is worked out once:
// the results' shapes, and for the operators that matter, a Prepared kernel with its weights packed.
#pragma once

#include "ops/entry.h"

namespace circlet {

// Runs one node that calls no subgraph.
class PreparedNode {
 public:
  // `fixed` says which inputs hold the same values in every run, as constants do. Unless it `is_kept` for
  // another run, it loads no constant that the kernel may want only a part of.
  PreparedNode(const Node& node, ops::Positions fixed, bool is_kept);

  // A fixed input may be an empty Array if it is a constant: it is then read from the node as far as it is needed. An
  // input that nothing else shares may be overwritten.
  std::vector<Array> run(std::span<Array> inputs, StateUpdates* updates = nullptr);

  // About what one that is kept holds on to.
  static uint64_t fixed_bytes(const Node& node, ops::Positions fixed);

 private:
  bool is_ready_for(std::span<const Array> inputs) const;
  std::vector<Array> run_unprepared(std::span<Array> inputs, StateUpdates* updates);
  Array run_prepared(std::span<Array> inputs) const;

  const Node& node_;
  ops::Positions fixed_;
  bool keeps_constants_;
  std::vector<Dims> dims_;  // Of the inputs that the rest is for.
  std::optional<std::vector<Type>> results_;
  ops::Prepared kernel_;
  std::vector<Array> constants_;  // Those that are read in each run.
};

}  // namespace circlet
