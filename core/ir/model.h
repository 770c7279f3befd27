// A model in memory: its graphs, and what the source file called things, so that reports speak the user's language.
#pragma once

#include <list>

#include "ir/graph.h"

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
};

// A tensor of the source's main graph, in the source's layout.
struct SourceTensor {
  std::string name;
  std::string dtype;  // As in the source, even where Circlet computes in another type.
  Value value;        // Empty for what is no tensor, such as a sequence.
  bool is_parameter = false;
};

enum class Severity : uint8_t {
  Note,
  Warning,
  Unsupported,  // A shape check carries on; a conversion that needs the node fails.
  Error,
};

// Sizes near a given one that do meet the model's conditions.
struct Suggestion {
  std::string input;
  int64_t axis;
  std::string symbol;
  int64_t given;
  Dims sizes;
};

struct Problem {
  Severity severity;
  std::optional<uint32_t> source_node;
  std::string message;
  std::vector<Suggestion> suggestions;
};

// An ONNX external data file.
struct DataFile {
  std::string name;
  uint64_t needed = 0;
  std::optional<uint64_t> size;  // Absent if the file is missing.
};

struct Metadata {
  std::string name;
  Constant bytes;
};

// A TFLite signature. It refers to inputs and outputs by position, which no rewrite changes.
struct Signature {
  std::string key;
  Graph* graph;
  std::vector<std::pair<std::string, size_t>> inputs, outputs;
};

struct Model {
  Model() { add_graph().conditions.unconditional = true; }
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  Graph& main() { return graphs.front(); }
  const Graph& main() const { return graphs.front(); }
  Graph& add_graph() { return graphs.emplace_back(*this); }
  // The main graph, those of the signatures, and all that their nodes call, each once.
  std::vector<Graph*> live_graphs();
  // Adds the problem unless the same one is there already.
  void report(Severity severity, std::optional<uint32_t> source_node, std::string message);
  bool has_errors() const;

  std::list<Graph> graphs;
  Format format = Format::Circle;
  std::string description;
  std::vector<Metadata> metadata;
  std::vector<Signature> signatures;
  // Whether to write ONE's tables that map each operator to its source nodes.
  bool writes_origins = false;

  std::vector<SourceNode> source_nodes;
  std::vector<SourceTensor> source_tensors;
  std::vector<DataFile> data_files;
  std::vector<Problem> problems;
  // The RESHAPE targets that were recomputed for the user's shapes, by source node.
  std::map<uint32_t, Shape> retargeted;

 private:
  std::set<std::pair<std::optional<uint32_t>, std::string>> reported_;
};

// How often each operator occurs in the live graphs.
std::map<std::string, int64_t> operator_counts(Model& model);

// How often each operator occurs in the main graph of the source.
std::map<std::string, int64_t> source_operator_counts(const Model& model);

// Its name, or for a value that the source did not have, one made from the source node that it serves.
std::string display_name(Value value);

}  // namespace circlet
