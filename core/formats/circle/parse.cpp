#include <algorithm>

#include "formats/circle/appended_zip.h"
#include "formats/circle/control_edges.h"
#include "formats/circle/dialect.h"
#include "formats/circle/options_io.h"
#include "formats/circle/parse_tensors.h"

namespace circlet::circle {
namespace {

// An offset above 1 is the over-2 GB layout; 1 is a writer's placeholder. Given both, LiteRT takes the inline bytes.
SourceRange outside_range(const SourcePtr& source, uint64_t offset, uint64_t size, const SourceRange& inline_range) {
  if (offset <= 1 || inline_range.length > 0) return inline_range;
  source->require(offset, size);
  return {source, offset, size};
}

void parse_buffers(Parsing& parsing, const FlatTable& root) {
  for (const FlatTable& buffer : root.tables(fb::Model::VT_BUFFERS, "a buffer")) {
    parsing.buffers.push_back(outside_range(parsing.flat.source, buffer.scalar<uint64_t>(fb::Buffer::VT_OFFSET),
                                            buffer.scalar<uint64_t>(fb::Buffer::VT_SIZE),
                                            buffer.elements(fb::Buffer::VT_DATA, 1)));
  }
  if (parsing.file.format != Format::Tflite) return;
  std::vector<std::string> files;
  for (const FlatTable& group : root.tables(fb::Model::VT_EXTERNAL_BUFFER_GROUPS, "a group of external buffers"))
    files.push_back(group.string(fb::ExternalBufferGroup::VT_NAME));
  for (const FlatTable& buffer : root.tables(fb::Model::VT_EXTERNAL_BUFFERS, "an external buffer")) {
    using Fields = fb::ExternalBuffer;
    const auto id = buffer.scalar<uint32_t>(Fields::VT_ID);
    const ExternalBuffer entry{.file = item(files, buffer.scalar<uint32_t>(Fields::VT_GROUP), "external buffer group"),
                               .packing = buffer.string(Fields::VT_PACKING),
                               .offset = buffer.scalar<uint64_t>(Fields::VT_OFFSET),
                               .length = buffer.scalar<uint64_t>(Fields::VT_LENGTH)};
    parsing.flat.spend(entry.file.size());
    if (!parsing.external_buffers.emplace(id, entry).second)
      fail("the file is damaged: it has two external buffers with the id ", id);
  }
}

Operation parse_code(Parsing& parsing, const FlatTable& table) {
  using Fields = fb::OperatorCode;
  constexpr int kSeeWideCode = 127;
  const int narrow = table.scalar<int8_t>(Fields::VT_DEPRECATED_BUILTIN_CODE);
  const int wide = table.scalar<int32_t>(Fields::VT_BUILTIN_CODE);
  // Old files fill only the narrow field, and a few writers only the wide one. If they disagree, ONE takes the narrow
  // one and LiteRT the larger.
  int code = narrow == kSeeWideCode || narrow == 0 ? wide : narrow;
  if (parsing.file.format == Format::Tflite) {
    if (code < 0) parsing.refuse_value(table, "number", code);
    if (wide > 0) code = std::max(code, wide);
  }
  Operation operation(static_cast<Op>(code));
  operation.custom_code = table.string(Fields::VT_CUSTOM_CODE);
  operation.version = std::max(table.scalar<int32_t>(Fields::VT_VERSION, 1), operation.version);
  return operation;
}

// Returns whether every field was known.
bool parse_options(Parsing& parsing, const FlatTable& table, Operation& operation) {
  const Format format = parsing.file.format;
  bool is_whole = true;
  for (const bool second : {false, true}) {
    const uint16_t slot = second ? fb::Operator::VT_BUILTIN_OPTIONS_2 : fb::Operator::VT_BUILTIN_OPTIONS;
    const auto tag = table.scalar<uint8_t>(slot - 2);
    table.ignore(slot);
    if (tag == 0) continue;
    const OptionsTable* layout = options_table(second, tag);
    if (!layout || !has_options_table(format, *layout)) {
      parsing.refuse_value(table, "options type", tag);
      continue;
    }
    if (operation.options.table() && operation.options.table() != layout) {
      // The runtimes ignore a table of the wrong kind. Of an operator that is newer than Circlet, either may be right.
      if (!facts(operation.op).options) parsing.refuse(table.name(), " has two tables of options");
      continue;
    }
    if (const auto stored = table.table(slot, "the options")) {
      operation.options = read_options(*stored, *layout, format, [&](std::string_view field, int64_t number) {
        parsing.refuse_value(table, field, number);
      });
      is_whole = is_whole && !stored->has_unread();
    }
  }
  return is_whole;
}

FileOperator parse_operator(Parsing& parsing, const FlatTable& table, const std::vector<Operation>& codes) {
  using Fields = fb::Operator;
  FlatFile& file = parsing.flat;
  const size_t known_refusals = parsing.file.refusals.size();
  FileOperator result{
      .operation = item(codes, table.scalar<uint32_t>(Fields::VT_OPCODE_INDEX), "operator code"),
      .inputs = table.vector<int32_t>(Fields::VT_INPUTS),
      .outputs = table.vector<int32_t>(Fields::VT_OUTPUTS),
      .intermediates = table.vector<int32_t>(Fields::VT_INTERMEDIATES),
      .mutating_inputs = table.vector<uint8_t>(Fields::VT_MUTATING_VARIABLE_INPUTS),
      .debug_index = table.scalar<int32_t>(Fields::VT_DEBUG_METADATA_INDEX, -1),
  };
  table.rename(result.operation.name());
  const bool has_whole_options = parse_options(parsing, table, result.operation);
  result.subgraphs = subgraph_indices(result.operation.options);
  if (!result.subgraphs.empty()) set_subgraph_indices(result.operation.options, Dims(result.subgraphs.size()));
  // 0 is FlexBuffers, the only format so far.
  if (const auto format = table.scalar<int8_t>(Fields::VT_CUSTOM_OPTIONS_FORMAT); format != 0)
    parsing.refuse_value(table, "custom_options_format", format);
  const SourceRange custom = outside_range(file.source, table.scalar<uint64_t>(Fields::VT_LARGE_CUSTOM_OPTIONS_OFFSET),
                                           table.scalar<uint64_t>(Fields::VT_LARGE_CUSTOM_OPTIONS_SIZE),
                                           table.elements(Fields::VT_CUSTOM_OPTIONS, 1));
  file.spend(custom.length + result.operation.custom_code.size());
  result.operation.custom_options.resize(custom.length);
  file.source->read(custom.offset, result.operation.custom_options);
  result.is_understood = has_whole_options && !table.has_unread() && parsing.file.refusals.size() == known_refusals;
  return result;
}

int32_t parse_debug_index(Parsing& parsing, const FlatTable& graph) {
  using Fields = fb::SubGraph;
  if (parsing.file.format == Format::Tflite) return graph.scalar<int32_t>(Fields::VT_TFLITE_DEBUG_METADATA_INDEX, -1);
  if (graph.flag(Fields::VT_TFLITE_DEBUG_METADATA_INDEX))
    parsing.refuse("a subgraph has a data_format other than NHWC, which Circle has given up");
  return graph.scalar<int32_t>(Fields::VT_CIRCLE_DEBUG_METADATA_INDEX, -1);
}

FileGraph parse_graph(Parsing& parsing, const FlatTable& table, const std::vector<Operation>& codes) {
  using Fields = fb::SubGraph;
  FileGraph graph{.name = table.string(Fields::VT_NAME),
                  .tensors = parse_tensors(parsing, table),
                  .inputs = table.vector<int32_t>(Fields::VT_INPUTS),
                  .outputs = table.vector<int32_t>(Fields::VT_OUTPUTS),
                  .facts = {.index = static_cast<uint32_t>(parsing.file.graphs.size()),
                            .debug_index = parse_debug_index(parsing, table)}};
  const auto check = [&](const std::vector<int32_t>& indices, bool may_omit) {
    for (const int32_t index : indices) {
      if (index != -1 || !may_omit) parsing.flat.spend(item(graph.tensors, index, "tensor").declared.name.size());
    }
  };
  check(graph.inputs, false);
  check(graph.outputs, false);
  for (const FlatTable& entry : table.tables(Fields::VT_OPERATORS, "an operator")) {
    FileOperator& added = graph.operators.emplace_back(parse_operator(parsing, entry, codes));
    added.position = graph.operators.size() - 1;
    check(added.inputs, true);
    check(added.outputs, false);
    check(added.intermediates, false);
  }
  return graph;
}

std::optional<FileSignature> parse_signature(const FlatTable& table, const std::vector<FileGraph>& graphs) {
  using Fields = fb::SignatureDef;
  FileSignature signature{
      table.string(Fields::VT_SIGNATURE_KEY), table.scalar<uint32_t>(Fields::VT_SUBGRAPH_INDEX), {}, {}};
  table.ignore(Fields::VT_DEPRECATED_TAG);
  const FileGraph& graph = item(graphs, signature.graph, "subgraph");
  bool names_only_ports = true;
  for (const bool is_input : {true, false}) {
    const std::vector<int32_t>& ports = is_input ? graph.inputs : graph.outputs;
    std::map<int32_t, size_t> positions;
    for (size_t i = 0; i < ports.size(); ++i) positions.emplace(ports[i], i);
    for (const FlatTable& entry :
         table.tables(is_input ? Fields::VT_INPUTS : Fields::VT_OUTPUTS, "a signature's entry")) {
      std::string name = entry.string(fb::TensorMap::VT_NAME);
      const auto port = positions.find(entry.scalar<int32_t>(fb::TensorMap::VT_TENSOR_INDEX));
      if (port == positions.end())
        names_only_ports = false;
      else
        (is_input ? signature.inputs : signature.outputs).emplace_back(std::move(name), port->second);
    }
  }
  return names_only_ports ? std::optional(std::move(signature)) : std::nullopt;
}

void parse_metadata(Parsing& parsing, const FlatTable& root) {
  File& file = parsing.file;
  const auto bytes_in = [&](int64_t buffer) {
    const SourceRange& bytes = item(parsing.buffers, buffer, "buffer");
    return Constant(DType::UINT8, {static_cast<int64_t>(bytes.length)}, bytes);
  };
  for (const int32_t buffer : root.vector<int32_t>(fb::Model::VT_METADATA_BUFFER)) {
    parsing.flat.spend(sizeof(Constant));
    file.unnamed_metadata.push_back(bytes_in(buffer));
  }
  for (const FlatTable& table : root.tables(fb::Model::VT_METADATA, "an entry of the metadata")) {
    const Metadata& entry = file.metadata.emplace_back(table.string(fb::Metadata::VT_NAME),
                                                       bytes_in(table.scalar<uint32_t>(fb::Metadata::VT_BUFFER)));
    if (entry.name == kControlEdges) {
      parsing.flat.spend(entry.bytes.byte_size() * sizeof(ControlEdge));
      if (!read_control_edges(entry.bytes, file.graphs))
        parsing.refuse("the metadata '", entry.name, "' is damaged, or of a version that is unknown to Circlet");
    }
    // It names tensors and buffers by index, and says what their bytes mean.
    if (entry.name == "COMPRESSION_METADATA") parsing.refuse("the weights are compressed for TFLite Micro");
  }
}

}  // namespace

std::shared_ptr<const File> parse(const SourcePtr& source, Format format, const DataFileOpener& open_data_file) {
  using Fields = fb::Model;
  auto file = std::make_shared<File>(format);
  Parsing parsing{.file = *file, .flat = {windowed(source)}, .data_files = DataFiles(open_data_file)};
  const FlatTable root = FlatTable::root(parsing.flat);
  file->description = root.string(Fields::VT_DESCRIPTION);
  // ONE writes 0, and TFLite 3.
  if (const auto version = root.scalar<uint32_t>(Fields::VT_VERSION); version > 3)
    parsing.refuse_value(root, "version", version);

  parse_buffers(parsing, root);
  std::vector<Operation> codes;
  for (const FlatTable& code : root.tables(Fields::VT_OPERATOR_CODES, "an operator code"))
    codes.push_back(parse_code(parsing, code));
  for (const FlatTable& graph : root.tables(Fields::VT_SUBGRAPHS, "a subgraph"))
    file->graphs.push_back(parse_graph(parsing, graph, codes));
  if (file->graphs.empty()) fail("'", source->name(), "' holds no graph");
  for (const FileGraph& graph : file->graphs) {
    for (const FileOperator& entry : graph.operators) {
      for (const int64_t index : entry.subgraphs) {
        item(file->graphs, index, "subgraph");
        ++file->graphs[index].callers;
      }
    }
  }

  parse_metadata(parsing, root);
  for (const FlatTable& entry : root.tables(Fields::VT_SIGNATURE_DEFS, "a signature")) {
    if (auto signature = parse_signature(entry, file->graphs)) {
      ++file->graphs[signature->graph].callers;
      file->signatures.push_back(std::move(*signature));
    } else {
      file->warnings.emplace_back("a signature names a tensor that is no input or output, and is left out");
    }
  }
  file->zip = find_appended_zip(parsing.flat.source, file->warnings);
  file->data_files = parsing.data_files.described();
  file->refusals.append_range(parsing.flat.unread_fields());
  return file;
}

}  // namespace circlet::circle
