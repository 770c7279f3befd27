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
  std::shared_ptr<const std::vector<VariantSubtype>> variant_subtypes;
  bool has_scheme = false;    // Its quantization has details.
  bool is_understood = true;  // If not, the model is refused, and the data may be in any form.
};

struct FileOperator {
  Operation operation;
  std::vector<int64_t> subgraphs;
  std::vector<int32_t> inputs, outputs, intermediates;  // An input may be -1.
  std::vector<uint8_t> mutating_inputs;
  uint32_t position = 0;  // Among its subgraph's operators in the file.
  int32_t debug_index = -1;
  bool is_understood = true;  // If not, the model is refused, and no shape rule can be trusted.
};

struct FileGraph {
  std::string name;
  std::vector<FileTensor> tensors;
  std::vector<int32_t> inputs, outputs;
  std::vector<FileOperator> operators;
  SourceGraph facts;
  int callers = 0;
  bool is_cut_off = false;  // It goes, unless an operator that is left calls it.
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
  std::vector<Constant> unnamed_metadata;
  std::vector<FileSignature> signatures;
  std::vector<DataFile> data_files;
  std::optional<AppendedZip> zip;
  std::vector<std::string> warnings;
  // What the file holds that Circlet does not know. Its shapes can be checked, but it can be neither run nor converted.
  std::vector<std::string> refusals;
};

std::shared_ptr<const File> parse(const SourcePtr& source, Format format, const DataFileOpener& open_data_file);

// Fills import.model(), and calls import.finish().
void read(const File& file, Import& import);

}  // namespace circlet::circle
