#include "formats/onnx/copier.h"

#include <charconv>

#include "formats/data_files.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/messages.h"
#include "support/limits.h"

namespace circlet::onnx {
namespace {

// The kind of message in a field of `parent`, if it is one that the copier looks into.
std::optional<Copier::Message> nested(Copier::Message parent, uint32_t number) {
  using enum Copier::Message;
  using namespace field;
  static const std::map<std::pair<Copier::Message, uint32_t>, Copier::Message> kChildren{
      {{Function, kFunctionNode}, Node},
      {{Function, kFunctionAttribute}, Attribute},
      {{Graph, kGraphNode}, Node},
      {{Graph, kInitializer}, Tensor},
      {{Graph, kSparseInitializer}, SparseTensor},
      {{Node, kNodeAttribute}, Attribute},
      {{Attribute, kAttributeTensor}, Tensor},
      {{Attribute, kAttributeTensors}, Tensor},
      {{Attribute, kAttributeGraph}, Graph},
      {{Attribute, kAttributeGraphs}, Graph},
      {{Attribute, kAttributeSparseTensor}, SparseTensor},
      {{Attribute, kAttributeSparseTensors}, SparseTensor},
      {{SparseTensor, kSparseTensorValues}, Tensor},
      {{SparseTensor, kSparseTensorIndices}, Tensor},
  };
  const auto found = kChildren.find({parent, number});
  return found == kChildren.end() ? std::nullopt : std::optional(found->second);
}

int64_t field_count(WireReader fields) {
  int64_t count = 0;
  while (fields.next()) ++count;
  return count;
}

uint64_t number_in(const std::string& digits) {
  uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

}  // namespace

std::string first_text(WireReader fields, uint32_t number) {
  while (const auto field = fields.next()) {
    if (field->number == number) return fields.text(*field);
  }
  return {};
}

JoinedData::JoinedData(const std::map<std::string, SourcePtr>& files, std::string name, bool whole_files)
    : files_(files), name_(std::move(name)), whole_files_(whole_files) {
  if (!whole_files) return;
  for (const auto& [location, file] : files) append({file, 0, file->size()});
}

// What is large starts on a page, for memory mapping.
uint64_t JoinedData::append(const SourceRange& range) {
  constexpr uint64_t kPage = 4096, kVector = 64, kLarge = 1 << 20;
  const uint64_t alignment = whole_files_ || range.length >= kLarge ? kPage : kVector;
  const uint64_t gap = (alignment - plan.size() % alignment) % alignment;
  const auto [place, is_new] = places_.try_emplace({range.source.get(), range.offset, range.length}, plan.size() + gap);
  if (!is_new) return place->second;
  range.source->require(range.offset, range.length);
  plan.append_zeros(gap);
  plan.append(Constant(DType::UINT8, {static_cast<int64_t>(range.length)}, range));
  return place->second;
}

void JoinedData::place(std::map<std::string, std::string>& entries) {
  const auto found = entries.contains("location") ? files_.find(relative_path(entries["location"])) : files_.end();
  if (found == files_.end() || !found->second) return;
  const SourcePtr& file = found->second;
  const uint64_t offset = number_in(entries["offset"]);
  const uint64_t length = number_in(entries.try_emplace("length", cat(file->size() - offset)).first->second);
  entries["offset"] = cat(whole_files_ ? append({file, 0, file->size()}) + offset : append({file, offset, length}));
  entries["location"] = name_;
  entries.erase("checksum");  // It was that of the whole file.
}

const std::string& Copier::new_name(const std::string& name) const {
  const auto found = is_in_function_ ? names.end() : names.find(name);
  return found == names.end() ? name : found->second;
}

WireWriter Copier::copy(const NodeProto& node) {
  return copy(Message::Node, reader(node.stored.value()), /*depth=*/0, &node);
}

WireWriter Copier::copy(Message kind, WireReader fields, int depth, const NodeProto* edited) {
  if (depth > 4 * limits::kNesting) fail("graphs are nested more than ", limits::kNesting, " deep");
  if (kind == Message::Tensor) return copy_tensor(fields);
  if (depth == 0) is_in_function_ = kind == Message::Function;
  decltype(new_operands)::node_type operand;
  if (kind == Message::Node && !new_operands.empty())
    operand = new_operands.extract(edited ? edited->outputs.at(0) : first_text(fields, field::kNodeOutput));
  WireWriter out;
  size_t inputs_seen = 0;
  size_t outputs_seen = 0;
  while (const auto entry = fields.next()) {
    const uint32_t number = entry->number;
    if (const auto child = nested(kind, number)) {
      out.message(number, copy(*child, fields.message(*entry), depth + 1));
    } else if (kind == Message::Node && number == field::kNodeInput) {
      const bool is_replaced = operand && operand.mapped().first == inputs_seen;
      out.text(number, is_replaced ? operand.mapped().second : new_name(fields.text(*entry)));
      ++inputs_seen;
    } else if (kind == Message::Node && number == field::kNodeOutput) {
      out.text(number, new_name(edited ? edited->outputs.at(outputs_seen) : fields.text(*entry)));
      ++outputs_seen;
    } else if (kind == Message::Graph && field::is_value_info(number)) {
      out.message(number, copy_inner_info(*entry));
    } else {
      out.copy(source_, *entry);
    }
  }
  if (depth == 0) is_in_function_ = false;
  return out;
}

WireWriter Copier::copy_tensor(WireReader fields) {
  WireWriter out;
  std::map<std::string, std::string> entries;
  while (const auto entry = fields.next()) {
    if (entry->number == field::kExternalData)
      entries[first_text(fields.message(*entry), field::kKey)] = first_text(fields.message(*entry), field::kValue);
    else if (entry->number == field::kTensorName && !names.empty())
      out.text(entry->number, new_name(fields.text(*entry)));
    else
      out.copy(source_, *entry);
  }
  data_.place(entries);
  for (const auto& [key, value] : entries)
    out.message(field::kExternalData, WireWriter().text(field::kKey, key).text(field::kValue, value));
  return out;
}

WireWriter Copier::copy_inner_info(const WireField& stored) const {
  const std::string name = first_text(reader(stored), field::kName);
  if (forgets_inner_sizes) return copy_info(stored, new_name(name), std::nullopt);
  WireWriter out = WireWriter().text(field::kName, new_name(name));
  for (WireReader fields = reader(stored); const auto entry = fields.next();) {
    if (entry->number != field::kName) out.copy(source_, *entry);
  }
  return out;
}

WireWriter Copier::copy_info(const WireField& stored, const std::string& name,
                             const std::optional<Shape>& shape) const {
  WireWriter out = WireWriter().text(field::kName, name);
  for (WireReader fields = reader(stored); const auto entry = fields.next();) {
    if (entry->number == field::kInfoType)
      out.message(entry->number, with_shape(fields.message(*entry), shape, /*level=*/0));
    else if (entry->number != field::kName)
      out.copy(source_, *entry);
  }
  return out;
}

// Goes down TypeProto.tensor_type, and replaces its shape.
WireWriter Copier::with_shape(WireReader fields, std::optional<Shape> shape, size_t level) const {
  constexpr std::array kPath{field::kTensorKind, field::kShape};
  const bool is_last = level + 1 == kPath.size();
  WireWriter out;
  while (const auto entry = fields.next()) {
    if (entry->number != kPath[level])
      out.copy(source_, *entry);
    else if (!is_last)
      out.message(entry->number, with_shape(fields.message(*entry), shape, level + 1));
    else if (!shape)
      shape = unknown_shape(field_count(fields.message(*entry)));
  }
  if (is_last && shape) out.message(field::kShape, shape_message(*shape));
  return out;
}

}  // namespace circlet::onnx
