// Copies messages of the source field by field, so that whatever Circlet does not understand survives, and weights stay
// ranges of their file. On the way, tensors get their new names, and those in data files their new places.
#pragma once

#include "formats/onnx/proto.h"
#include "formats/onnx/wire_writer.h"
#include "support/window.h"

namespace circlet::onnx {

// One data file in place of the source's.
class JoinedData {
 public:
  // With `whole_files`, each is copied as it is. Otherwise only the tensors that are placed are.
  JoinedData(const std::map<std::string, SourcePtr>& files, std::string name, bool whole_files);

  // Points a tensor's `external_data` entries into the joined file.
  void place(std::map<std::string, std::string>& entries);

  WritePlan plan;

 private:
  uint64_t append(const SourceRange& range);

  const std::map<std::string, SourcePtr>& files_;
  std::string name_;
  bool whole_files_;
  std::map<std::tuple<const Source*, uint64_t, uint64_t>, uint64_t> places_;  // By the range that was appended.
};

using NewNames = std::unordered_map<std::string, std::string>;

class Copier {
 public:
  // The messages that may hold a tensor, a shape or a tensor's name.
  enum class Message : uint8_t { Function, Graph, Node, Attribute, SparseTensor, Tensor };

  Copier(const SourcePtr& source, JoinedData& data) : source_(windowed(source)), data_(data) {}

  const SourcePtr& source() const { return source_; }
  WireReader reader(const WireField& stored) const { return WireReader(*source_).message(stored); }
  const std::string& new_name(const std::string& name) const;

  WireWriter copy(Message kind, const WireField& stored) { return copy(kind, reader(stored), /*depth=*/0); }
  // With the outputs that `node` has now.
  WireWriter copy(const NodeProto& node);
  // A ValueInfoProto keeps all but its name and its shape. Without `shape`, only the declared rank stays.
  WireWriter copy_info(const WireField& stored, const std::string& name, const std::optional<Shape>& shape) const;

  NewNames names;
  // By a node's first output: an input, and the tensor to read there instead. Each is taken off when it is written.
  std::map<std::string, std::pair<size_t, std::string>> new_operands;
  bool forgets_inner_sizes = false;  // Those that the graphs within nodes declare may be out of date.

 private:
  WireWriter copy(Message kind, WireReader fields, int depth, const NodeProto* edited = nullptr);
  WireWriter copy_tensor(WireReader fields);
  WireWriter copy_inner_info(const WireField& stored) const;
  WireWriter with_shape(WireReader fields, std::optional<Shape> shape, size_t level) const;

  SourcePtr source_;
  JoinedData& data_;
  bool is_in_function_ = false;  // Its names are its own.
};

// The first field of that number, as text. Empty if there is none.
std::string first_text(WireReader fields, uint32_t number);

}  // namespace circlet::onnx
