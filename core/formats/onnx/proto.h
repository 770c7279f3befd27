// The parts of onnx.proto that a conversion needs, as plain structs. Weights stay in their files.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "formats/import.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/wire.h"

namespace circlet::onnx {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 27;

// Where a message lies in the file, so that a writer can copy what these structs leave out. Absent if an edit made it.
using Stored = std::optional<WireField>;

// Dense, even if the file holds it as a SparseTensorProto.
struct TensorProto {
  std::string name;
  int64_t data_type = data_type::kUndefined;
  Dims dims;
  std::optional<Constant> data;  // Of stored_dtype(data_type), and absent if there is no such type.
  Stored stored;
  std::optional<DataFile> data_file;  // With how much of it this tensor needs.
};

struct ValueInfoProto {
  std::string name;
  // Of the tensor, or of those within a sequence or an optional.
  int64_t data_type = data_type::kUndefined;
  std::optional<std::vector<DeclaredSize>> shape;
  std::string_view container;  // Empty for a tensor; otherwise "sequence", "optional", "map" or "sparse tensor".
  Stored stored;
};

struct GraphProto;

// A single value is held as a list of one.
struct AttributeProto {
  std::string name;
  Dims ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::shared_ptr<const TensorProto> tensor;
  std::shared_ptr<const GraphProto> graph;
  bool is_list = false;
  std::string reference;  // In a function's body: the attribute of the call that gives the value.
};

struct NodeProto {
  std::string name;
  std::string domain;  // Empty for ONNX's own.
  std::string op_type;
  std::string overload;
  std::vector<std::string> inputs, outputs;  // An omitted one is empty.
  std::vector<AttributeProto> attributes;
  Stored stored;

  const AttributeProto* attribute(std::string_view attribute_name) const;
  // Its name, or else that of its first output.
  const std::string& label() const;
  // "Conv", "com.microsoft.Gelu".
  std::string qualified_op() const { return domain.empty() ? op_type : domain + "." + op_type; }
  // Its inputs, and what its graphs capture.
  std::vector<std::string_view> reads() const;
};

struct GraphProto {
  std::string name;
  std::vector<NodeProto> nodes;  // Each after those that it reads from.
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs, outputs;                 // The inputs leave out initializers.
  std::unordered_map<std::string, ValueInfoProto> value_info;  // With the outputs.
  std::vector<std::string> captures;  // What it and the graphs within it read from the graphs around it.
};

// The version of each domain.
using Opsets = std::map<std::string, int64_t, std::less<>>;

struct FunctionProto {
  GraphProto body;
  std::vector<AttributeProto> defaults;
  Opsets opsets;
};

struct ModelProto {
  GraphProto graph;
  Opsets opsets;
  std::string producer;
  std::map<std::pair<std::string, std::string>, FunctionProto> functions;  // By qualified name and overload.
  std::vector<DataFile> data_files;
  bool is_cut = false;  // An edit has removed nodes or weights.
};

// Calls `visit` for the graph, and for every graph within it.
void for_each_graph(const GraphProto& graph, const std::function<void(const GraphProto&)>& visit);
// Its inputs, initializers and nodes' outputs.
std::vector<std::string_view> defined_names(const GraphProto& graph);

// Makes up names that no graph of a model has.
class FreshNames {
 public:
  explicit FreshNames(const GraphProto& main);

  std::string like(std::string name);

 private:
  std::unordered_set<std::string> taken_;
};

// Sorts the nodes and finds the captures. Throws on a cycle, on a name that is defined twice and, unless the graph
// `is_nested`, on one that is not defined.
void link(GraphProto& graph, bool is_nested);

// "[1, 1]", "constant", "float32[3, 3]".
std::string attribute_text(const AttributeProto& attribute);

}  // namespace circlet::onnx
