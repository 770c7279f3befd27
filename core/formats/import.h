// What the ONNX and the Circle reader share: binding the user's shapes, and turning a node's failure into a problem.
#pragma once

#include "formats/resizing/tracker.h"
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

// A size that the user gave, and where it goes.
struct GivenSize {
  std::string input;
  int64_t axis;
  int64_t size;
};

// Ends the reading, where any other error is recorded on its node and the reading goes on.
struct LimitExceeded : Error {
  using Error::Error;
};

class Import {
 public:
  // `baseline` is called only if the user has changed a size that the file fixes.
  Import(Model& model, const ShapeRequest& request, std::function<const resizing::Baseline&()> baseline)
      : model_(model), request_(request), original_(std::move(baseline)) {}

  // Leaves the sizes that the user gave as symbols, so that the model's conditions can explain why they fail.
  void keep_given_sizes_open() { keeps_open_ = true; }
  // By symbol.
  const std::map<std::string, GivenSize>& given_sizes() const { return given_; }
  // Sizes of input symbols that follow from the user's output shapes.
  const std::vector<std::pair<std::string, int64_t>>& implied_dims() const { return implied_dims_; }
  // Makes this the reading that gives the baseline.
  void record_into(resizing::Baseline& baseline) { recording_ = &baseline; }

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

  // Compares a value with what the file declares for it: fills in the unknown, and warns of a disagreement.
  void reconcile(Value value, const DeclaredTensor& declared);

  // Whether the value follows from an opaque node, so that its type may be wrong.
  bool is_guessed(Value value) const { return guessed_.contains(value); }

  // The source node that is being built. Null unless the user has changed a size that the file fixes.
  resizing::Site* site() const { return site_; }

  // Call once the main graph has its outputs. Applies the user's output shapes.
  void finish();

 private:
  void fail_node(const Error& error, const std::vector<Value>& inputs);
  std::vector<Value> build_resized(Graph& graph, const std::vector<Value>& inputs,
                                   const std::function<std::vector<Value>()>& build);
  void start_resizing(std::span<const DeclaredTensor> declared, std::span<const Value> inputs);
  void apply_output_shape(const RequestedShape& request, std::map<Size, Size, SizeOrder>& bindings);
  void apply_bindings(const std::map<Size, Size, SizeOrder>& bindings);

  Model& model_;
  const ShapeRequest& request_;
  std::function<const resizing::Baseline&()> original_;
  resizing::Baseline* recording_ = nullptr;
  std::optional<resizing::Tracker> tracker_;
  resizing::Site* site_ = nullptr;
  NodeOrigin current_;                   // Of the source node that is being built.
  std::map<std::string, Size> symbols_;  // By the file's name for them, and by Circlet's.
  std::map<std::string, GivenSize> given_;
  std::vector<std::pair<std::string, int64_t>> implied_dims_;
  std::set<Value> guessed_;
  std::set<Value> rank_varies_;  // Values whose rank depends on the sizes, so that no declaration holds for all.
  int disagreements_ = 0;
  bool keeps_open_ = false;
};

}  // namespace circlet
