// A Circle or TFLite file as plain structs, with its indices checked and its weights left where they are.
#pragma once

#include "formats/import.h"

namespace circlet::circle {

struct FileTensor {
  DeclaredTensor declared;
  std::vector<int32_t> stored_shape;  // With a number for each open size too.
  bool has_rank = false;              // An empty shape without it may be a scalar or an unknown rank.
  bool is_variable = false;
  SourceRange data;
  std::shared_ptr<const Sparsity> sparsity;
};

struct FileOperator {
  Operation operation;
  std::vector<int64_t> subgraphs;
  std::vector<int32_t> inputs, outputs, intermediates;  // An input may be -1.
  std::vector<uint8_t> mutating_inputs;
};

struct FileGraph {
  std::string name;
  std::vector<FileTensor> tensors;
  std::vector<int32_t> inputs, outputs;
  std::vector<FileOperator> operators;
  int callers = 0;
};

struct FileSignature {
  std::string key;
  uint32_t graph;
  std::vector<std::pair<std::string, size_t>> inputs, outputs;  // By position.
};

struct File {
  Format format;
  std::string description;
  std::vector<FileGraph> graphs;
  std::vector<Metadata> metadata;
  std::vector<FileSignature> signatures;
  std::vector<std::string> warnings;
};

std::shared_ptr<const File> parse(const SourcePtr& source, Format format);

// Fills import.model(), and calls import.finish().
void read(const File& file, Import& import);

}  // namespace circlet::circle
