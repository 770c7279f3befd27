// Cutting and freezing work on the parsed file, before any node is lowered. So what is cut off may be anything: it is
// never refused, its conditions never arise, and its weights are never read. The result is a parsed file again.
//
// An Outline is all that planning a cut needs to know of a file, whatever its format. A Cut is the plan, which the
// format then carries out.
#pragma once

#include "formats/import.h"

namespace circlet {
namespace onnx {
struct ModelProto;
}
namespace circle {
struct File;
}
}  // namespace circlet

namespace circlet::edits {

using TensorId = uint32_t;

// The main graph.
struct Outline {
  struct Node {
    std::string title;  // For a message: "Add 'add_1'".
    std::vector<TensorId> reads, writes;
    std::vector<size_t> companions;  // Nodes that must stay if this one does, such as those that assign its variable.
  };

  std::vector<std::string> names;  // By TensorId.
  std::vector<TensorId> inputs, outputs;
  std::vector<Node> nodes;
};

struct Cut {
  std::vector<TensorId> inputs, outputs;
  std::vector<bool> keeps_node;
  std::map<TensorId, DeclaredTensor> inner_inputs;  // The inputs that were none.
  std::map<TensorId, Constant> constants;           // Frozen inputs, and sizes that the part cut off computed.
  // A new output takes the signature's name for the output that it replaces.
  bool inherits_keys = false;
};

Outline outline_of(const onnx::ModelProto& model);
Outline outline_of(const circle::File& file);
onnx::ModelProto with_cut(const onnx::ModelProto& model, const Outline& outline, const Cut& cut);
circle::File with_cut(const circle::File& file, const Outline& outline, const Cut& cut);

// With each If of the main graph whose condition is known replaced by its branch; see Model::decided_branches.
onnx::ModelProto with_branches_inlined(onnx::ModelProto model, const std::map<uint64_t, bool>& decided);

}  // namespace circlet::edits
