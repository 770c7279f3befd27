// The graph: Circle's operators, joined by typed values. Make nodes through builder/, which infers their types.
#pragma once

#include <map>
#include <ranges>

#include "ir/constants/constant.h"
#include "ir/constants/sparsity.h"
#include "ir/origin.h"
#include "ir/sizes/conditions.h"
#include "ir/type.h"
#include "schema/options.h"

namespace circlet {

class Graph;
class Node;
struct Model;

// Input `index` of `node`.
struct Use {
  Node* node;
  uint32_t index;
};

// The builder's key to what only it may do: make a node, and change a type. See builder/access.h.
struct BuilderAccess;

class Tensor {
 public:
  Tensor(Graph* owner, Type type) : graph(owner), type_(std::move(type)) {}
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;

  const Type& type() const { return type_; }

  Graph* const graph;  // Null for an operand of a kernel.
  TensorOrigin origin;
  Node* producer = nullptr;
  std::optional<Constant> data;
  std::shared_ptr<const Sparsity> sparsity;  // If set, `data` holds the stored elements only.
  std::shared_ptr<const std::vector<VariantSubtype>> variant_subtypes;  // Carried from file to file.
  std::vector<Use> uses;
  // The elements of a small tensor, as sizes. Booleans are 0 and 1; floats appear only if they are whole numbers.
  std::optional<Shape> elements;
  uint32_t first_output = UINT32_MAX;  // It is none of the outputs before this one.
  int output_uses = 0;                 // How many of the graph's outputs it is.
  bool is_variable = false;            // State that operators update in place.
  bool elements_pending = false;       // A constant's are read on first use.
  bool resized = false;                // It depends on an input whose declared shape the user has changed.
  bool failed = false;                 // It depends on a node with an error.
  bool is_remembered = false;          // Something outside the graph's nodes holds it, so Graph::reclaim() leaves it.

 private:
  friend struct BuilderAccess;
  friend class Graph;

  uint32_t slot_ = 0;
  Type type_;
};

// A handle on a tensor. The empty handle is an omitted optional input.
class Value {
 public:
  Value() = default;
  explicit Value(Tensor* tensor) : tensor_(tensor) {}

  explicit operator bool() const { return tensor_ != nullptr; }
  auto operator<=>(const Value&) const = default;
  // Throws for the empty handle.
  Tensor& tensor() const;

  Graph& graph() const { return *tensor().graph; }
  const TensorOrigin& origin() const { return tensor().origin; }
  const std::string& name() const { return origin().name; }
  const Type& type() const { return tensor().type(); }
  DType dtype() const { return type().dtype; }
  bool has_rank() const { return type().shape.has_value(); }
  // These throw UnknownRank unless has_rank(). A negative axis counts from the end.
  const Shape& shape() const;
  int64_t rank() const { return std::ssize(shape()); }
  const Size& size(int64_t axis) const { return shape()[normalized_axis(axis, rank())]; }

  Node* producer() const { return tensor().producer; }
  Node* producer_if(Op op) const;
  std::span<const Use> uses() const { return tensor().uses; }
  bool is_output() const { return tensor().output_uses > 0; }
  bool is_read() const { return !uses().empty() || is_output(); }
  // Exactly one node input reads it, and it is no output of the graph.
  bool has_one_use() const { return uses().size() == 1 && !is_output(); }

  // Null unless it is a dense constant.
  const Constant* constant() const;
  // Null unless each element has an expression; see Tensor::elements. Quantized tensors have none.
  const Shape* elements() const;
  // The elements, if they are all fixed whole numbers.
  std::optional<Dims> integers() const;
  // The value of an unquantized constant of one element.
  std::optional<double> scalar() const;

 private:
  Tensor* tensor_ = nullptr;
};

struct UnknownRank : Unsupported {
  UnknownRank() : Unsupported("the rank of one of its inputs is not known") {}
};

// What a node does, apart from what it does it to.
struct Operation {
  Operation(Op code, std::initializer_list<Option> given = {});  // NOLINT(google-explicit-constructor)

  Op op;
  Options options;
  int version;
  // One for each subgraph index in the options, in their order. The writer fills the indices in.
  std::vector<Graph*> subgraphs;
  std::string custom_code;
  Bytes custom_options;
  // Set on a node that stands for something that could not be lowered: why. It cannot be run or written.
  std::string opaque_reason;
  // The operator of a *verbatim* node: one whose arithmetic Circlet does not model, such as FULLY_CONNECTED on
  // 2-bit weights. It is written as it was read. Its `op` is a placeholder, so that no rule or kernel takes it.
  std::optional<Op> verbatim;

  Op stored_op() const { return verbatim.value_or(op); }
  // "CONV_2D", or "CUSTOM:Erf".
  std::string name() const;
  bool operator==(const Operation&) const = default;
};

class Node : public Operation {
 public:
  Node(Graph& graph, Operation operation) : Operation(std::move(operation)), graph_(&graph) {}

  Graph& graph() const { return *graph_; }
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Value>& outputs() const { return outputs_; }
  // Empty if it is omitted or past the end.
  Value input(size_t index) const { return index < inputs_.size() ? inputs_[index] : Value(); }
  Value output(size_t index = 0) const { return outputs_.at(index); }
  template <class T = int64_t>
  T option(std::string_view field) const {
    return options.get<T>(field);
  }
  // NONE for an operator that cannot have one.
  Activation activation() const;
  bool is_erased() const { return erased_; }
  // Whether it must run even if nothing reads its results, and must not be merged with an equal node.
  bool has_effects() const;
  // Its index in Graph::all_nodes().
  uint32_t id() const { return id_; }

  NodeOrigin origin;
  // Carried from file to file.
  std::vector<Value> intermediates;
  std::vector<uint8_t> mutating_inputs;
  uint32_t position = 0;  // Nodes are scheduled in this order, as far as their inputs allow.

 private:
  friend class Graph;

  Graph* graph_;
  uint32_t id_ = 0;
  bool erased_ = false;
  std::vector<Value> inputs_, outputs_;
  std::vector<uint32_t> use_slots_;  // Where each input's Use lies in that tensor's list.
};

struct Output {
  std::string name;
  Value value;
};

struct TensorAxis {
  Value tensor;
  int64_t axis;
};

class Graph {
 public:
  explicit Graph(Model& model);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Model& model() const { return *model_; }
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }

  // A tensor that nothing produces: the basis of constants, variables and intermediates.
  Value add_tensor(Type type, std::string name = {});
  Value add_constant(Constant data, std::shared_ptr<const Quantization> quantization = nullptr);
  Value add_input(std::string name, Type type);
  void add_output(std::string name, Value value);

  void set_input(size_t index, Value value);
  void set_output(size_t index, Output output);
  void set_node_input(Node& node, size_t index, Value value);
  // Nodes and outputs that read `from` read `to` instead.
  void redirect(Value from, Value to);
  // Nothing may read the node's results.
  void erase(Node& node);
  void erase_dead_nodes();
  // Erases the candidates whose results nothing reads, and in turn what only they read. Returns all those.
  std::vector<const Node*> erase_unread(std::vector<Node*> candidates);

  // Frees the erased nodes, their results, and the constants that only they read. Until this is called, a reference to
  // any node or tensor stays valid. To hold a node across it, keep its id; for a tensor, set `is_remembered`.
  void reclaim();

  // Every node ever made, oldest first. One erased node without operands stands for all that have been reclaimed.
  auto all_nodes() {
    return std::views::transform(nodes_, [this](const auto& node) -> Node& { return node ? *node : reclaimed_; });
  }
  auto all_tensors() {
    return tensors_ | std::views::filter([](const auto& tensor) { return tensor != nullptr; }) |
           std::views::transform([](const auto& tensor) -> Tensor& { return *tensor; });
  }
  // The nodes that are not erased, each after its inputs' producers. Throws on a cycle.
  std::vector<Node*> schedule() const;

  // Starts work on a node of the source file, or on a rewrite: new nodes take this origin and this position.
  void build_at(NodeOrigin origin, uint32_t position);

  std::string name;
  Conditions conditions;
  // For builder/sizes.h: an axis on which each open size can be measured, and what it has built so far to compute a
  // size or a tensor's shape.
  std::map<Size, TensorAxis, SizeOrder> size_sources;
  std::map<Size, Value, SizeOrder> computed_sizes;
  std::map<Value, Value> computed_shapes;
  // One constant serves every TRANSPOSE in the same order.
  std::map<Permutation, Value> permutations;

 private:
  friend struct BuilderAccess;

  // Trusts the types.
  Node& add_node(Operation operation, std::vector<Value> inputs, std::vector<Type> results);
  void remember_cached_values();
  void link(Node& node, uint32_t index);
  void unlink(Node& node, uint32_t index);

  Model* model_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::unique_ptr<Tensor>> tensors_;
  Node reclaimed_;
  std::vector<Node*> erased_;  // Since the last reclaim().
  std::vector<Value> inputs_;
  std::vector<Output> outputs_;
  NodeOrigin origin_;
  uint32_t position_ = 0;
};

}  // namespace circlet
