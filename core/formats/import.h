// What the ONNX and the Circle reader share: binding the user's shapes, and turning a node's failure into a problem.
#pragma once

#include "formats/shape_request.h"
#include "ir/model.h"

namespace circlet {

// A shape as a file declares it. A size is a number, or -1 with or without a name.
struct DeclaredSize {
  int64_t size = -1;
  std::string symbol;
};

struct DeclaredTensor {
  std::string name;
  DType dtype = DType::FLOAT32;
  std::optional<std::vector<DeclaredSize>> shape;
  std::shared_ptr<const Quantization> quantization;
};

// For each RESHAPE or TRANSPOSE_CONV, by source node, the shape that its input has at the file's own input shapes.
using Baseline = std::map<uint32_t, Shape>;

class Import {
 public:
  // `baseline` is filled when no size has been changed, and consulted otherwise.
  Import(Model& model, const ShapeRequest& request, Baseline& baseline)
      : model_(model), request_(request), baseline_(baseline) {}

  Model& model() { return model_; }

  // Adds the main graph's inputs, with the user's shapes in place of the declared ones.
  std::vector<Value> add_inputs(std::span<const DeclaredTensor> inputs);

  // The type that a declaration gives to a result computed from `inputs`. Sizes are unknown where it leaves them
  // open, and all are if the user has changed a size that the inputs depend on.
  Type declared_type(const DeclaredTensor& declared, std::span<const Value> inputs) const;

  // Builds the nodes for one node of the source. If `build` throws, the failure is recorded as a problem and the
  // results are those of an opaque node, typed by `declared`, which has an entry for each.
  std::vector<Value> add_source_node(Graph& graph, SourceNode source, const std::vector<Value>& inputs,
                                     const std::vector<Type>& declared,
                                     const std::function<std::vector<Value>()>& build);

  // Records a problem of the source node that is being built.
  void report(Severity severity, std::string message);

  // Holds a value against what the file declares for it: fills in the unknown, and warns of a disagreement.
  void reconcile(Value value, const DeclaredTensor& declared);

  // The target for the RESHAPE that is being built. It is `target`, unless the user's shapes have outdated it: then
  // it is recomputed, with a note, or if there is no one sensible reading, the error names `constant`.
  // Zeros must be resolved already; a -1 may remain.
  Shape retarget(Value input, const Shape& target, const std::string& constant);
  // The shape that `input` of the node being built had before the user changed sizes; null if it is the same.
  const Shape* shape_before_resizing(Value input);

  // Call once the main graph has its outputs. Applies the user's output shapes.
  void finish();

 private:
  void bind_unknowns(Value value, const Shape& shape);
  void apply_bindings();

  Model& model_;
  const ShapeRequest& request_;
  Baseline& baseline_;
  std::optional<uint32_t> current_;
  std::map<std::string, Size> symbols_;      // By the file's name for them.
  std::map<uint64_t, Size> bound_unknowns_;  // By id.
  bool resizes_ = false;
};

}  // namespace circlet
