#include "formats/circle/tensor_writer.h"

namespace circlet::circle {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

template <class T>
Offset<flatbuffers::Vector<T>> unless_empty(FlatBufferBuilder& builder, const std::vector<T>& items) {
  return items.empty() ? 0 : builder.CreateVector(items);
}

Offset<fb::QuantizationParameters> write_quantization(FlatBufferBuilder& builder, const Quantization& quantization) {
  auto kind = fb::QuantizationDetails::NONE;
  Offset<void> details;
  if (const std::optional<Bytes>& custom = quantization.custom) {
    kind = fb::QuantizationDetails::CustomQuantization;
    builder.ForceVectorAlignment(custom->size(), 1, 16);
    details = fb::CreateCustomQuantization(
                  builder, builder.CreateVector(reinterpret_cast<const uint8_t*>(custom->data()), custom->size()))
                  .Union();
  } else if (quantization.mx_axis) {
    kind = fb::QuantizationDetails::MXQuantization;
    details = fb::CreateMXQuantization(builder, *quantization.mx_axis).Union();
  }
  const auto min = unless_empty(builder, quantization.min);
  const auto max = unless_empty(builder, quantization.max);
  const auto scales = unless_empty(builder, quantization.scales);
  const auto zero_points = unless_empty(builder, quantization.zero_points);
  return fb::CreateQuantizationParameters(builder, min, max, scales, zero_points, kind, details, quantization.axis);
}

std::pair<fb::SparseIndexVector, Offset<void>> write_sparse_indices(FlatBufferBuilder& builder,
                                                                    const std::vector<int32_t>& items, uint8_t width) {
  using enum fb::SparseIndexVector;
  builder.ForceVectorAlignment(items.size(), width, 4);
  if (width == 1)
    return {
        Uint8Vector,
        fb::CreateUint8Vector(builder, builder.CreateVector(std::vector<uint8_t>(items.begin(), items.end()))).Union()};
  if (width == 2)
    return {Uint16Vector,
            fb::CreateUint16Vector(builder, builder.CreateVector(std::vector<uint16_t>(items.begin(), items.end())))
                .Union()};
  return {Int32Vector, fb::CreateInt32Vector(builder, builder.CreateVector(items)).Union()};
}

Offset<fb::SparsityParameters> write_sparsity(FlatBufferBuilder& builder, const Sparsity& sparsity) {
  std::vector<Offset<fb::DimensionMetadata>> levels;
  for (const Sparsity::Level& level : sparsity.levels) {
    if (!level.compressed) {
      levels.push_back(fb::CreateDimensionMetadata(builder, fb::DimensionType::DENSE, level.dense_size));
      continue;
    }
    const auto [segment_kind, segments] = write_sparse_indices(builder, level.segments, level.segment_width);
    const auto [index_kind, indices] = write_sparse_indices(builder, level.indices, level.index_width);
    levels.push_back(fb::CreateDimensionMetadata(builder, fb::DimensionType::SPARSE_CSR, level.dense_size, segment_kind,
                                                 segments, index_kind, indices));
  }
  return fb::CreateSparsityParametersDirect(builder, &sparsity.traversal_order, &sparsity.block_map, &levels);
}

}  // namespace

TensorWriter::TensorWriter(TensorContext& context, const Graph& graph, bool is_entry)
    : context_(context), builder_(context.builder) {
  // Google's quantizer demands names that differ throughout a TFLite file. In Circle each subgraph has its own.
  if (context.format == Format::Circle) context.names.clear();
  std::vector<Value> ports = graph.inputs();
  for (const Output& output : graph.outputs()) ports.push_back(output.value);
  if (is_entry || context.format == Format::Circle) {
    for (const Value port : ports) reserved_names_.insert(display_name(port));
    context.names.insert_range(reserved_names_);
  }
  for (const Value port : ports) index(port);
  reserved_names_.clear();
}

Offset<flatbuffers::Vector<int32_t>> TensorWriter::indices(const std::vector<Value>& values) {
  std::vector<int32_t> result;
  result.reserve(values.size());
  for (const Value value : values) result.push_back(index(value));
  return builder_.CreateVector(result);
}

int32_t TensorWriter::index(Value value) {
  if (!value) return -1;
  const auto [entry, is_new] = indices_.try_emplace(&value.tensor(), tables_.size());
  if (is_new) tables_.push_back(write(value));
  return entry->second;
}

std::string TensorWriter::unique_name(Value value) {
  std::string name = display_name(value);
  if (reserved_names_.contains(name)) {
    // In TFLite, only the first of several that share a name keeps it.
    if (context_.format == Format::Tflite) reserved_names_.erase(name);
    return name;
  }
  while (!context_.names.insert(name).second) name += cat("_", context_.names.size());
  return name;
}

Offset<fb::Tensor> TensorWriter::write(Value value) {
  const Tensor& tensor = value.tensor();
  const Type& type = tensor.type();
  if (context_.format == Format::Tflite && type.dtype < DType::FLOAT32) {
    unsupported("tensor '", display_name(value), "' is ", type.dtype, ", which only Circle has; write a .circle file");
  }
  std::vector<int32_t> shape;
  std::vector<int32_t> signature;
  for (const Size& size : type.shape.value_or(Shape())) {
    shape.push_back(context_.default_sizes.of(size));
    signature.push_back(size.is_constant() ? shape.back() : -1);
  }
  const uint32_t buffer =
      tensor.data ? context_.buffers.add(*tensor.data, type.dtype == DType::STRING || bit_width(type.dtype) == 4) : 0;
  const auto name = builder_.CreateString(unique_name(value));
  const auto quantization = type.quantization ? write_quantization(builder_, *type.quantization) : 0;
  const auto sparsity = tensor.sparsity ? write_sparsity(builder_, *tensor.sparsity) : 0;
  const auto stored_shape = type.shape ? builder_.CreateVector(shape) : 0;
  const auto stored_signature = signature != shape ? builder_.CreateVector(signature) : 0;
  return fb::CreateTensor(builder_, stored_shape, type.dtype, buffer, name, quantization, tensor.is_variable, sparsity,
                          stored_signature, type.shape.has_value());
}

}  // namespace circlet::circle
