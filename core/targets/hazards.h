// Defects that lie in how nodes are joined, and not in any one of them. Each comes with the guard that prevents it.
#pragma once

#include "targets/backend.h"

namespace circlet::targets {

// Where a hazard is: an input of a node, or an output of a graph.
struct Site {
  Graph* graph;
  Node* node;  // The one to blame. Null for an output that no node computes.
  size_t index;
};

struct Hazard {
  std::string_view reason;
  std::vector<Site> (*find)(Graph&);
  void (*guard)(const Site&);
  bool is_silent = true;
};

extern const Hazard kOverwrittenTensor;
extern const Hazard kSwappedLoopVariables;
extern const Hazard kLoopVariableThatStartsEmpty;
extern const Hazard kOutputThatIsRead;
extern const Hazard kInputThatIsAnOutput;
extern const Hazard kOutputWithinNormalization;
// It is no defect: the writer would add this copy by itself, but after the target has judged the nodes.
extern const Hazard kOutputWithTwoNames;
extern const Hazard kBranchWithoutArguments;

}  // namespace circlet::targets
