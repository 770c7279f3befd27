// The tensors of one subgraph being written.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "formats/circle/buffers.h"
#include "ir/model.h"

namespace circlet::circle {

class TensorWriter {
 public:
  // Inputs and outputs are numbered and named first, so that other tensors give way to their names.
  TensorWriter(flatbuffers::FlatBufferBuilder& builder, Buffers& buffers, const Graph& graph, Format format);

  // Writes each value on its first use. An omitted one is -1.
  flatbuffers::Offset<flatbuffers::Vector<int32_t>> indices(const std::vector<Value>& values);
  int32_t index(Value value);
  flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<fb::Tensor>>> finish() {
    return builder_.CreateVector(tables_);
  }

 private:
  std::string unique_name(Value value);
  flatbuffers::Offset<fb::Tensor> write(Value value);

  flatbuffers::FlatBufferBuilder& builder_;
  Buffers& buffers_;
  Format format_;
  std::vector<flatbuffers::Offset<fb::Tensor>> tables_;
  std::unordered_map<const Tensor*, int32_t> indices_;
  std::unordered_set<std::string> names_;
  bool in_ports_ = true;
};

}  // namespace circlet::circle
