// The names of one ONNX graph, and the walk over its nodes that gives each a meaning.
#pragma once

#include "formats/onnx/binding.h"
#include "formats/onnx/proto.h"

namespace circlet::onnx {

// Gives the value within a branch or a loop's body that stands for a value outside it.
using Capture = std::function<Value(Value)>;

// What the names of each branch or loop's body stood for when it was last lowered.
using BodyBindings = std::map<const GraphProto*, std::unordered_map<std::string_view, Binding>>;

class Scope {
 public:
  // Of the main graph.
  Scope(const ModelProto& model, Import& import);
  // Of `body`, an attribute of a node of `outer`. Its nodes go where those of `outer` do.
  Scope(Scope& outer, const GraphProto& body);
  // The same, with its nodes in a graph of their own.
  Scope(Scope& outer, const GraphProto& body, Graph& graph, Capture capture);
  // Of a function's body, which sees nothing of its caller but the attributes of the call.
  Scope(Scope& caller, const FunctionProto& function, const NodeProto& call);

  // Lowers the nodes on these inputs, and returns the outputs.
  Bindings run(const Bindings& inputs);

  Graph& graph() const { return *graph_; }
  Import& import() const { return *import_; }
  int64_t opset(std::string_view domain) const;
  // A constant of its working type.
  Binding constant(const TensorProto& tensor) const;

  // A tensor with the same integers as `plain` that also carries their scale; see lowerings/quantization.h.
  void set_quantized_form(Value plain, Value quantized) const { (*quantized_forms_)[plain] = quantized; }
  // Empty if there is none.
  Value quantized_form(Value plain) const;
  // Unknown sizes of the rank that the main graph declares for a tensor. Absent for one of its outputs.
  std::optional<Shape> inner_shape(const std::string& name) const;
  // Whether `value` is an input of the model that one node reads, and nothing else.
  bool is_input_of_one_node(Value value);
  const BodyBindings& body_bindings() const { return *body_bindings_; }

 private:
  bool is_main() const { return depth_ == 0; }
  Binding find(const std::string& name);
  void bind(const std::string& name, Binding binding, bool is_parameter = false);
  void lower_node(const NodeProto& node);
  // Every tensor that a node reads, within sequences and from its graphs too.
  std::vector<Value> operands_of(const NodeProto& node, Bindings inputs);
  Bindings apply(const NodeProto& node, const Bindings& inputs);
  Bindings lower_resized(NodeProto node, Bindings inputs);
  // What the file says of a tensor, with its working type. Absent if it says nothing.
  std::optional<DeclaredTensor> declaration(const std::string& name) const;
  // With the attributes that refer to those of the function's call filled in.
  NodeProto with_arguments(const NodeProto& node) const;

  const ModelProto* model_;
  Import* import_;
  const GraphProto* proto_;
  Graph* graph_;
  int depth_ = 0;
  Scope* outer_ = nullptr;
  Capture capture_;
  const FunctionProto* function_ = nullptr;
  const NodeProto* call_ = nullptr;
  std::unordered_map<std::string_view, Binding> names_;
  std::shared_ptr<std::map<Value, Value>> quantized_forms_;
  std::shared_ptr<BodyBindings> body_bindings_;
  std::unordered_map<std::string_view, int64_t> input_readers_;  // Counted on first use.
};

SourceNode describe(const NodeProto& node, bool in_main_graph);

// The TensorProto.DataType that a binding has in the source.
int64_t source_type_of(const Binding& binding);

// Stands for an input, an output or an initializer that Circle has no type for. A node that reads it is refused.
Value unrepresentable(Import& import, Graph& graph, std::string role, const std::string& name, const std::string& kind,
                      std::optional<Shape> shape);

}  // namespace circlet::onnx
