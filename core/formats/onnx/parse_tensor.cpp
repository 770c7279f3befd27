// A TensorProto becomes a lazy constant, wherever and however its elements are stored.
#include <charconv>
#include <cstring>

#include "formats/onnx/parse_context.h"
#include "support/limits.h"

namespace circlet::onnx {
namespace {

struct ExternalData {
  std::string location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

// The fields that may hold a tensor's elements. A valid tensor uses one kind.
struct Storage {
  std::optional<WireField> raw;
  std::vector<WireField> reals;    // float_data and double_data, which are laid out as raw_data is.
  std::vector<WireField> varints;  // int32_data, int64_data and uint64_data.
  ExternalData external;
  bool is_external = false;
};

uint64_t byte_count(const std::string& key, const std::string& digits) {
  int64_t number = -1;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size() || number < 0) {
    fail("the ", key, " of a tensor's external data, '", digits, "', is not a number of bytes");
  }
  return number;
}

void parse_external_entry(WireReader fields, ExternalData& external) {
  enum : uint8_t { Key = 1, Text = 2 };
  std::string key;
  std::string value;
  while (const auto field = fields.next()) {
    if (field->number == Key) key = fields.text(*field);
    if (field->number == Text) value = fields.text(*field);
  }
  if (key == "location") external.location = value;
  if (key == "offset") external.offset = byte_count(key, value);
  if (key == "length") external.length = byte_count(key, value);
}

// Each varint holds an element in its low bytes: the bits of a float16, or a pair of 4-bit integers.
Array decode_varints(const Array& coded, DType dtype, const Dims& dims) {
  Array array(dtype, dims);
  const size_t width = std::max<size_t>(byte_width(dtype), 1);
  std::span<const std::byte> rest = coded.bytes();
  std::span<std::byte> out = array.bytes();
  for (; !out.empty(); out = out.subspan(width)) {
    std::optional<uint64_t> number = take_varint(rest);
    if (!number) break;
    if (dtype == DType::BOOL) number = *number != 0;
    std::memcpy(out.data(), &*number, width);
  }
  if (!out.empty() || !rest.empty()) fail("the numbers stored for a ", dtype, dims, " tensor do not match its shape");
  return array;
}

// The payloads one after another, as bytes. Writers pack them into one field, which stays in the file.
Constant joined(ParseContext& context, const std::vector<WireField>& pieces) {
  if (pieces.size() == 1) {
    const SourceRange range = context.range_of(pieces[0]);
    return {DType::UINT8, {static_cast<int64_t>(range.length)}, range};
  }
  std::vector<uint8_t> all;
  for (const WireField& piece : pieces) {
    for (const std::byte byte : context.payload(piece)) all.push_back(std::to_integer<uint8_t>(byte));
  }
  return Array::of(all);
}

Constant from_varints(const Constant& coded, DType dtype, const Dims& dims) {
  constexpr uint64_t kEagerBytes = 64 << 10;
  const uint64_t numbers = packed_bytes(dtype, element_count(dims)) / std::max<size_t>(byte_width(dtype), 1);
  if (coded.byte_size() < numbers) fail("it has too few numbers for ", dtype, dims);
  if (coded.byte_size() <= kEagerBytes) return decode_varints(coded.load(), dtype, dims);
  return Constant::deferred(dtype, dims, {coded},
                            [=](std::span<const Array> inputs) { return decode_varints(inputs[0], dtype, dims); });
}

Constant stored_data(ParseContext& context, const Storage& storage, DType dtype, const Dims& dims) {
  if (storage.is_external) {
    const ExternalData& at = storage.external;
    const uint64_t length = at.length.value_or(packed_bytes(dtype, element_count(dims)));
    return {dtype, dims, context.data_files().range(at.location, at.offset, length)};
  }
  if (storage.raw) return {dtype, dims, context.range_of(*storage.raw)};
  if (dtype != DType::FLOAT32 && dtype != DType::FLOAT64)
    return from_varints(joined(context, storage.varints), dtype, dims);
  const Constant bytes = joined(context, storage.reals);
  if (bytes.range()) return {dtype, dims, *bytes.range()};
  Bytes copy(bytes.byte_size());
  bytes.read(0, copy);
  return {dtype, dims, {memory_source("the model", std::move(copy)), 0, bytes.byte_size()}};
}

// `indices` has a place in the flattened tensor for each value, or a row of coordinates.
Array densify(const Array& values, const Array& indices, const Dims& dims) {
  Array dense(values.dtype(), dims);
  std::ranges::fill(dense.bytes(), std::byte{0});
  const Dims extents = indices.rank() == 2 ? dims : Dims{dense.count()};
  const size_t width = byte_width(values.dtype());
  const auto* index = indices.data<int64_t>();
  for (int64_t i = 0; i < values.count(); ++i) {
    int64_t place = 0;
    for (const int64_t extent : extents) {
      if (*index < 0 || *index >= extent) fail("the index ", *index, " lies outside a sparse tensor of shape ", dims);
      place = place * extent + *index;
      ++index;
    }
    std::memcpy(&dense.bytes()[place * width], &values.bytes()[i * width], width);
  }
  return dense;
}

}  // namespace

TensorProto parse_tensor(ParseContext& context, WireReader fields) {
  enum : uint8_t { Sizes = 1, DataType = 2, Floats = 4, Int32s = 5, Int64s = 7, Name = 8, Raw = 9, Doubles = 10 };
  enum : uint8_t { Uint64s = 11, External = 13, Location = 14 };
  context.charge(sizeof(TensorProto));
  TensorProto tensor;
  Storage storage;
  while (const auto field = fields.next()) {
    const uint32_t number = field->number;
    if (number == Sizes) context.append_integers(fields, *field, tensor.dims);
    if (number == DataType) tensor.data_type = fields.integer(*field);
    if (number == Name) tensor.name = context.text(fields, *field);
    if (number == External) parse_external_entry(fields.message(*field), storage.external);
    if (number == Location) storage.is_external = fields.integer(*field) == 1;
    if (number == Raw) {
      fields.expect(*field, WireType::Delimited);
      if (field->value > 0) storage.raw = field;
    }
    const bool holds_reals = number == Floats || number == Doubles;
    if (holds_reals || number == Int32s || number == Int64s || number == Uint64s) {
      context.charge(sizeof(WireField));
      (holds_reals ? storage.reals : storage.varints).push_back(*field);
    }
  }
  try {
    if (tensor.dims.size() > limits::kRank) fail("its rank is ", tensor.dims.size(), "; the limit is ", limits::kRank);
    if (tensor.data_type == data_type::kUndefined) fail("it has no element type");
    element_count(tensor.dims);  // Throws if a size is negative, or the shape too large.
    if (const auto dtype = stored_dtype(tensor.data_type))
      tensor.data = stored_data(context, storage, *dtype, tensor.dims);
    if (storage.is_external && tensor.data) {
      tensor.data_file = {.name = relative_path(storage.external.location),
                          .needed = storage.external.offset + tensor.data->byte_size()};
    }
  } catch (const Error& error) {
    fail("tensor '", tensor.name, "': ", error.what());
  }
  return tensor;
}

TensorProto parse_sparse_tensor(ParseContext& context, WireReader fields) {
  enum : uint8_t { Values = 1, Indices = 2, Sizes = 3 };
  TensorProto values;
  TensorProto indices;
  Dims dims;
  while (const auto field = fields.next()) {
    if (field->number == Values) values = parse_tensor(context, fields.message(*field));
    if (field->number == Indices) indices = parse_tensor(context, fields.message(*field));
    if (field->number == Sizes) context.append_integers(fields, *field, dims);
  }
  const int64_t count = element_count(values.dims);
  if (!values.data || byte_width(values.data->dtype()) == 0 || indices.data_type != data_type::kInt64 ||
      (indices.dims != Dims{count} && indices.dims != Dims{count, std::ssize(dims)})) {
    fail("sparse tensor '", values.name, "': its values and its indices do not match");
  }
  const DType dtype = values.data->dtype();
  if (packed_bytes(dtype, element_count(dims)) > limits::kFoldedBytes) {
    unsupported("sparse tensor '", values.name, "' takes more than ", byte_count_text(limits::kFoldedBytes),
                " when dense");
  }
  const auto compute = [=](std::span<const Array> parts) { return densify(parts[0], parts[1], dims); };
  return {.name = values.name,
          .data_type = values.data_type,
          .dims = dims,
          .data = Constant::deferred(dtype, dims, {*values.data, *indices.data}, compute),
          .data_file = values.data_file};
}

}  // namespace circlet::onnx
