// A model in memory: its graphs, and what the source file called things, so that reports speak the user's language.
#pragma once

#include <list>

#include "ir/graph.h"
#include "ir/interface_change.h"
#include "ir/problem.h"

namespace circlet {

enum class Format : uint8_t { Onnx, Circle, Tflite };
// "onnx", "circle", "tflite".
std::string to_text(Format format);

struct SourceNode {
  std::string name;  // Never empty: a node without one goes by its first output.
  std::string op;    // "Conv", "CONV_2D".
  std::vector<std::string> inputs, outputs;
  std::vector<std::pair<std::string, std::string>> attributes;
  bool in_main_graph = true;
  // In a Circle or TFLite source: its subgraph, its index among that one's operators, and its debug metadata.
  uint32_t subgraph = 0, position = 0;
  int32_t debug_index = -1;
};

// A tensor of the source's main graph, in the source's layout.
struct SourceTensor {
  std::string name;
  std::string dtype;  // As in the source, even where Circlet computes in another type.
  Value value;        // Empty for what is no tensor, such as a sequence; and once the model is optimized.
  bool is_parameter = false;
  bool has_guessed_type = false;  // It follows a node that could not be lowered, and the file does not declare it.
};

// A graph that a node of an ONNX source holds: a branch, or a loop's body. It is there even if it was never lowered.
struct SourceBody {
  struct Tensor {
    std::string name;
    std::string dtype;
    Type type;  // As it was last lowered, or else as it is declared.
    std::optional<Constant> data;
  };

  size_t holder;     // Among the nodes of the graph around it.
  std::string role;  // "then_branch".
  std::vector<std::string> inputs, outputs;
  std::vector<Tensor> tensors;
  std::vector<SourceNode> nodes;
  std::vector<SourceBody> bodies;
};

// A file that holds weights: ONNX's external data, or a group of TFLite's external buffers.
struct DataFile {
  std::string name;
  uint64_t needed = 0;
  Nullable<uint64_t> size;           // Absent if the file is missing, or cannot be used.
  std::optional<std::string> fault;  // Why it cannot, to follow its name: "is a Git LFS pointer".
};

struct Metadata {
  std::string name;
  Constant bytes;
};

// The first operator must run before the second, though no tensor joins them. Both are indices in their subgraph.
using ControlEdge = std::pair<uint32_t, uint32_t>;

// What a Circle or TFLite source says of a subgraph, besides its tensors and operators.
struct SourceGraph {
  uint32_t index = 0;
  int32_t debug_index = -1;
  std::vector<ControlEdge> control_edges;
};

// The archive of labels and the like that TFLite's metadata tools put at the end of a model.
struct AppendedZip {
  SourceRange members;
  Bytes directory;  // With its end record. Its offsets count from the first member.
};

// A TFLite signature. It refers to inputs and outputs by position, which no rewrite changes.
struct Signature {
  std::string key;
  Graph* graph;
  std::vector<std::pair<std::string, size_t>> inputs, outputs;
};

// A source node's constants have been recomputed for the user's shapes.
struct Refit {
  std::optional<size_t> input;  // Set if all that it takes is for this input to hold `list`.
  Shape list;
};

struct Model {
  Model() { add_graph().conditions.unconditional = true; }
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  Graph& main() { return graphs.front(); }
  const Graph& main() const { return graphs.front(); }
  Graph& add_graph() { return graphs.emplace_back(*this); }
  // The main graph, those of the signatures, the uncalled ones, and all that their nodes call, each once.
  std::vector<Graph*> live_graphs();
  // Adds the problem unless the same one is there already.
  void report(Severity severity, std::optional<uint32_t> source_node, std::string message);
  bool has_errors() const;

  std::list<Graph> graphs;
  Format format = Format::Circle;
  std::string description;
  std::vector<Metadata> metadata;
  std::vector<Signature> signatures;
  // The source's subgraphs that no operator or signature names. A custom operator or a program may still run them.
  std::vector<Graph*> uncalled_graphs;
  std::vector<Constant> unnamed_metadata;  // An old file's `metadata_buffer`.
  std::optional<AppendedZip> zip;
  // The number that a Circle or TFLite source stores for an open size, by symbol or unknown. A runtime starts with it.
  std::map<Size, int64_t, SizeOrder> default_sizes;
  // Whether to write ONE's tables that map each operator to its source nodes.
  bool writes_origins = false;

  // Counts towards limits::kUnrolledStepsInAll.
  int64_t unrolled_steps = 0;

  std::map<const Graph*, SourceGraph> source_graphs;
  std::vector<SourceNode> source_nodes;
  std::vector<SourceTensor> source_tensors;
  std::vector<SourceBody> source_bodies;
  std::vector<DataFile> data_files;
  std::vector<Problem> problems;
  InterfaceChanges interface_changes;
  std::map<uint32_t, Refit> refitted;  // By source node.
  // For each If of an ONNX source whose condition is known, by its offset in the file: that condition.
  std::map<uint64_t, bool> decided_branches;
  // Every name by which a request may give an open size of the inputs.
  std::set<std::string> dimension_names;

 private:
  std::set<std::pair<std::optional<uint32_t>, std::string>> reported_;
};

// How often each operator occurs, or each rule has fired, by name.
using Counts = std::map<std::string, int64_t>;

// How often each operator occurs in the live graphs.
Counts operator_counts(Model& model);

// How often each operator occurs in the main graph of the source.
Counts source_operator_counts(const Model& model);

// The main graph's inputs or outputs, and their names.
std::vector<Output> ports_of(const Model& model, Side side);
std::vector<std::string> port_names(const Model& model, Side side);

// The source node that the node is named after. Null if it has none, as an NHWC input's TRANSPOSE does not.
const SourceNode* main_source(const Node& node);

// What a written file and the page call a value. One that the source lacks goes by the source node that it serves.
std::string display_name(Value value);

}  // namespace circlet
