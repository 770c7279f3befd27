#include <algorithm>

#include "formats/circle/file.h"
#include "formats/circle/options_io.h"
#include "model_generated.h"
#include "support/limits.h"

namespace circlet::circle {
namespace {

template <class T>
const T& item(const std::vector<T>& items, int64_t index, std::string_view kind) {
  if (index < 0 || index >= std::ssize(items))
    fail("the file is damaged: it refers to ", kind, " ", index, " of ", items.size());
  return items[index];
}

// An offset above 1 is the over-2 GB layout; 1 is a writer's placeholder.
SourceRange outside_range(const SourcePtr& source, uint64_t offset, uint64_t size, const SourceRange& inline_range) {
  if (offset <= 1) return inline_range;
  source->require(offset, size);
  return {source, offset, size};
}

std::shared_ptr<const Quantization> parse_quantization(const FlatTable& table) {
  using Fields = fb::QuantizationParameters;
  Quantization result{
      .scales = table.vector<float>(Fields::VT_SCALE),
      .zero_points = table.vector<int64_t>(Fields::VT_ZERO_POINT),
      .axis = table.scalar<int32_t>(Fields::VT_QUANTIZED_DIMENSION),
      .min = table.vector<float>(Fields::VT_MIN),
      .max = table.vector<float>(Fields::VT_MAX),
  };
  if (const auto details = table.table(Fields::VT_DETAILS)) {
    const auto kind = table.scalar<fb::QuantizationDetails>(Fields::VT_DETAILS_TYPE);
    if (kind == fb::QuantizationDetails::CustomQuantization)
      result.custom = details->vector<std::byte>(fb::CustomQuantization::VT_CUSTOM);
    // TFLite gives tag 2 to its blockwise form, which has a third field.
    else if (kind == fb::QuantizationDetails::MXQuantization && !details->has(fb::BlockwiseQuantization::VT_BLOCK_SIZE))
      result.mx_axis = details->scalar<int32_t>(fb::MXQuantization::VT_AXIS);
    else
      unsupported("the model has blockwise quantized tensors, which Circlet does not support");
  }
  // Writers leave out zero points that are all 0, or give one for every scale.
  if (result.zero_points.size() <= 1 && !result.scales.empty()) {
    result.zero_points.resize(result.scales.size(), result.zero_points.empty() ? 0 : int64_t{result.zero_points[0]});
  }
  return result == Quantization{} ? nullptr : std::make_shared<Quantization>(std::move(result));
}

void check_quantization(const DeclaredTensor& tensor) {
  const Quantization* quantization = tensor.quantization.get();
  if (!quantization || quantization->scales.empty()) return;
  if (quantization->zero_points.size() != quantization->scales.size()) {
    fail("tensor '", tensor.name, "' has ", quantization->scales.size(), " scales but ",
         quantization->zero_points.size(), " zero points");
  }
}

std::pair<std::vector<int32_t>, uint8_t> parse_sparse_indices(const FlatTable& level, uint16_t slot) {
  const auto table = level.table(slot);
  const auto widened = [](const auto& items) { return std::vector<int32_t>(items.begin(), items.end()); };
  constexpr uint16_t kValues = fb::Int32Vector::VT_VALUES;
  // A union's tag is in the slot before it.
  switch (table ? level.scalar<fb::SparseIndexVector>(slot - 2) : fb::SparseIndexVector::NONE) {
    case fb::SparseIndexVector::Int32Vector:
      return {table->vector<int32_t>(kValues), 4};
    case fb::SparseIndexVector::Uint16Vector:
      return {widened(table->vector<uint16_t>(kValues)), 2};
    case fb::SparseIndexVector::Uint8Vector:
      return {widened(table->vector<uint8_t>(kValues)), 1};
    default:
      return {{}, 4};
  }
}

std::shared_ptr<const Sparsity> parse_sparsity(const FlatTable& table) {
  auto result = std::make_shared<Sparsity>();
  result->traversal_order = table.vector<int32_t>(fb::SparsityParameters::VT_TRAVERSAL_ORDER);
  result->block_map = table.vector<int32_t>(fb::SparsityParameters::VT_BLOCK_MAP);
  for (const FlatTable& entry : table.tables(fb::SparsityParameters::VT_DIM_METADATA)) {
    Sparsity::Level& level = result->levels.emplace_back();
    level.compressed = entry.flag(fb::DimensionMetadata::VT_FORMAT);
    level.dense_size = entry.scalar<int32_t>(fb::DimensionMetadata::VT_DENSE_SIZE);
    std::tie(level.segments, level.segment_width) =
        parse_sparse_indices(entry, fb::DimensionMetadata::VT_ARRAY_SEGMENTS);
    std::tie(level.indices, level.index_width) = parse_sparse_indices(entry, fb::DimensionMetadata::VT_ARRAY_INDICES);
  }
  return result;
}

FileTensor parse_tensor(const FlatTable& table, const std::vector<SourceRange>& buffers) {
  using Fields = fb::Tensor;
  FileTensor tensor;
  DeclaredTensor& declared = tensor.declared;
  declared.name = table.string(Fields::VT_NAME);
  declared.dtype = table.scalar<DType>(Fields::VT_TYPE);
  if (to_text(declared.dtype).empty())
    unsupported("tensor '", declared.name, "' has the element type ", static_cast<int>(declared.dtype),
                ", which is newer than Circlet");
  if (table.flag(Fields::VT_COMPRESSION_TYPE))
    unsupported("tensor '", declared.name, "' is compressed, which Circlet does not support");
  if (const auto buffer = table.scalar<uint32_t>(Fields::VT_BUFFER); buffer != 0)
    tensor.data = item(buffers, buffer, "buffer");

  const std::vector<int32_t> shape = table.vector<int32_t>(Fields::VT_SHAPE);
  const std::vector<int32_t> signature = table.vector<int32_t>(Fields::VT_SHAPE_SIGNATURE);
  if (shape.size() > limits::kRank)
    fail("tensor '", declared.name, "' has rank ", shape.size(), "; the limit is ", limits::kRank);
  declared.shape.emplace();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool open = tensor.data.length == 0 && signature.size() == shape.size() && signature[axis] < 0;
    declared.shape->push_back({open || shape[axis] < 0 ? -1 : shape[axis], {}});
  }
  tensor.stored_shape = shape;
  tensor.has_rank = !shape.empty() || table.flag(Fields::VT_HAS_RANK);
  tensor.is_variable = table.flag(Fields::VT_IS_VARIABLE);
  if (const auto quantization = table.table(Fields::VT_QUANTIZATION))
    declared.quantization = parse_quantization(*quantization);
  if (const auto sparsity = table.table(Fields::VT_SPARSITY)) tensor.sparsity = parse_sparsity(*sparsity);
  check_quantization(declared);
  return tensor;
}

Operation parse_code(const FlatTable& table) {
  using Fields = fb::OperatorCode;
  constexpr int kSeeWideCode = 127;
  const int narrow = table.scalar<int8_t>(Fields::VT_DEPRECATED_BUILTIN_CODE);
  const int wide = table.scalar<int32_t>(Fields::VT_BUILTIN_CODE);
  // Old files fill only the narrow field, and a few writers only the wide one.
  Operation operation(static_cast<Op>(narrow == kSeeWideCode || narrow == 0 ? wide : narrow));
  operation.custom_code = table.string(Fields::VT_CUSTOM_CODE);
  operation.version = std::max(table.scalar<int32_t>(Fields::VT_VERSION, 1), operation.version);
  return operation;
}

void parse_options(const FlatTable& table, Operation& operation) {
  for (const bool second : {false, true}) {
    const uint16_t slot = second ? fb::Operator::VT_BUILTIN_OPTIONS_2 : fb::Operator::VT_BUILTIN_OPTIONS;
    const auto stored = table.table(slot);
    const auto tag = table.scalar<uint8_t>(slot - 2);
    if (!stored || tag == 0) continue;
    const OptionsTable* layout = options_table(second, tag);
    if (!layout) unsupported(operation.name(), " has options that are newer than Circlet");
    // The runtimes ignore a table of the wrong kind.
    if (!operation.options.table() || operation.options.table() == layout)
      operation.options = read_options(*stored, *layout);
  }
}

FileOperator parse_operator(FlatFile& file, const FlatTable& table, const std::vector<Operation>& codes) {
  using Fields = fb::Operator;
  FileOperator result{
      .operation = item(codes, table.scalar<uint32_t>(Fields::VT_OPCODE_INDEX), "operator code"),
      .inputs = table.vector<int32_t>(Fields::VT_INPUTS),
      .outputs = table.vector<int32_t>(Fields::VT_OUTPUTS),
      .intermediates = table.vector<int32_t>(Fields::VT_INTERMEDIATES),
      .mutating_inputs = table.vector<uint8_t>(Fields::VT_MUTATING_VARIABLE_INPUTS),
  };
  parse_options(table, result.operation);
  result.subgraphs = subgraph_indices(result.operation.options);
  if (!result.subgraphs.empty()) set_subgraph_indices(result.operation.options, Dims(result.subgraphs.size()));
  const SourceRange custom = outside_range(file.source, table.scalar<uint64_t>(Fields::VT_LARGE_CUSTOM_OPTIONS_OFFSET),
                                           table.scalar<uint64_t>(Fields::VT_LARGE_CUSTOM_OPTIONS_SIZE),
                                           table.elements(Fields::VT_CUSTOM_OPTIONS, 1));
  file.spend(custom.length + result.operation.custom_code.size());
  result.operation.custom_options.resize(custom.length);
  file.source->read(custom.offset, result.operation.custom_options);
  return result;
}

FileGraph parse_graph(FlatFile& file, const FlatTable& table, const std::vector<Operation>& codes,
                      const std::vector<SourceRange>& buffers) {
  using Fields = fb::SubGraph;
  FileGraph graph{.name = table.string(Fields::VT_NAME),
                  .inputs = table.vector<int32_t>(Fields::VT_INPUTS),
                  .outputs = table.vector<int32_t>(Fields::VT_OUTPUTS)};
  for (const FlatTable& tensor : table.tables(Fields::VT_TENSORS))
    graph.tensors.push_back(parse_tensor(tensor, buffers));
  const auto check = [&](const std::vector<int32_t>& indices, bool may_omit) {
    for (const int32_t index : indices) {
      if (index != -1 || !may_omit) file.spend(item(graph.tensors, index, "tensor").declared.name.size());
    }
  };
  check(graph.inputs, false);
  check(graph.outputs, false);
  for (const FlatTable& entry : table.tables(Fields::VT_OPERATORS)) {
    const FileOperator& added = graph.operators.emplace_back(parse_operator(file, entry, codes));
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
  const FileGraph& graph = item(graphs, signature.graph, "subgraph");
  for (const bool is_input : {true, false}) {
    const std::vector<int32_t>& ports = is_input ? graph.inputs : graph.outputs;
    for (const FlatTable& entry : table.tables(is_input ? Fields::VT_INPUTS : Fields::VT_OUTPUTS)) {
      const auto port = std::ranges::find(ports, entry.scalar<int32_t>(fb::TensorMap::VT_TENSOR_INDEX));
      if (port == ports.end()) return std::nullopt;
      (is_input ? signature.inputs : signature.outputs)
          .emplace_back(entry.string(fb::TensorMap::VT_NAME), port - ports.begin());
    }
  }
  return signature;
}

// TFLite's metadata tools append label files and the like as a zip archive.
bool ends_in_zip(const Source& source) {
  constexpr uint64_t kEndRecordBytes = 22;
  constexpr uint32_t kEndRecordMark = 0x06054b50;
  return source.size() > kEndRecordBytes &&
         read_scalar<uint32_t>(source, source.size() - kEndRecordBytes) == kEndRecordMark;
}

}  // namespace

std::shared_ptr<const File> parse(const SourcePtr& source, Format format) {
  using Fields = fb::Model;
  FlatFile flat{windowed(source)};
  const FlatTable root = FlatTable::root(flat);
  auto file = std::make_shared<File>(format, root.string(Fields::VT_DESCRIPTION));

  std::vector<SourceRange> buffers;
  for (const FlatTable& buffer : root.tables(Fields::VT_BUFFERS)) {
    buffers.push_back(outside_range(flat.source, buffer.scalar<uint64_t>(fb::Buffer::VT_OFFSET),
                                    buffer.scalar<uint64_t>(fb::Buffer::VT_SIZE),
                                    buffer.elements(fb::Buffer::VT_DATA, 1)));
  }
  std::vector<Operation> codes;
  for (const FlatTable& code : root.tables(Fields::VT_OPERATOR_CODES)) codes.push_back(parse_code(code));
  for (const FlatTable& graph : root.tables(Fields::VT_SUBGRAPHS))
    file->graphs.push_back(parse_graph(flat, graph, codes, buffers));
  if (file->graphs.empty()) fail("'", source->name(), "' holds no graph");
  for (const FileGraph& graph : file->graphs) {
    for (const FileOperator& entry : graph.operators) {
      for (const int64_t index : entry.subgraphs) {
        item(file->graphs, index, "subgraph");
        ++file->graphs[index].callers;
      }
    }
  }

  for (const FlatTable& entry : root.tables(Fields::VT_METADATA)) {
    const SourceRange& bytes = item(buffers, entry.scalar<uint32_t>(fb::Metadata::VT_BUFFER), "buffer");
    file->metadata.push_back(
        {entry.string(fb::Metadata::VT_NAME), {DType::UINT8, {static_cast<int64_t>(bytes.length)}, bytes}});
  }
  for (const FlatTable& entry : root.tables(Fields::VT_SIGNATURE_DEFS)) {
    if (auto signature = parse_signature(entry, file->graphs)) {
      ++file->graphs[signature->graph].callers;
      file->signatures.push_back(std::move(*signature));
    } else {
      file->warnings.emplace_back("a signature names a tensor that is no input or output, and is left out");
    }
  }
  if (ends_in_zip(*flat.source))
    file->warnings.emplace_back(
        "the files zipped onto the end of the model, such as labels, are not carried into a converted one");
  return file;
}

}  // namespace circlet::circle
