// A .npy file is a signature, a version, a Python dictionary with the type, the order and the shape, and the elements.
#include <charconv>
#include <cstring>

#include "formats/numpy/files.h"
#include "ir/constants/constant.h"
#include "support/limits.h"

namespace circlet {
namespace {

constexpr std::string_view kSignature = "\x93NUMPY";
constexpr size_t kLengthOffset = 8;

constexpr std::pair<std::string_view, DType> kTypeCodes[] = {
    {"f2", DType::FLOAT16},   {"f4", DType::FLOAT32},     {"f8", DType::FLOAT64}, {"i1", DType::INT8},
    {"i2", DType::INT16},     {"i4", DType::INT32},       {"i8", DType::INT64},   {"u1", DType::UINT8},
    {"u2", DType::UINT16},    {"u4", DType::UINT32},      {"u8", DType::UINT64},  {"b1", DType::BOOL},
    {"c8", DType::COMPLEX64}, {"c16", DType::COMPLEX128},
};

// The text after `'key':`, up to the first of `ends` past its first character.
std::string_view entry(std::string_view header, std::string_view key, std::string_view ends) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail("the .npy header does not give the ", key);
  const std::string_view rest = trimmed(header.substr(colon + 1));
  return rest.substr(0, rest.find_first_of(ends, 1));
}

Dims shape_in(std::string_view header) {
  const std::string_view tuple = entry(header, "shape", ")");
  if (!tuple.starts_with('(')) fail("the .npy header is damaged");
  Dims dims;
  for (const std::string_view part : split_text(tuple.substr(1), ',')) {
    const std::string_view digits = trimmed(part);
    if (digits.empty()) continue;
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), dims.emplace_back());
    if (parsed.ec != std::errc() || dims.back() > limits::kDimension || dims.size() > limits::kRank)
      fail("the .npy header has the shape ", tuple, ")");
  }
  return dims;
}

void swap_bytes(Array& array) {
  const bool is_complex = array.dtype() == DType::COMPLEX64 || array.dtype() == DType::COMPLEX128;
  const size_t width = byte_width(array.dtype()) / (is_complex ? 2 : 1);
  for (size_t at = 0; at < array.bytes().size(); at += width) std::ranges::reverse(array.bytes().subspan(at, width));
}

}  // namespace

Array read_npy(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (!text.starts_with(kSignature) || text.size() < 12) fail("it is not a .npy or .npz file");
  // The header's length follows the two bytes of the version. It takes two bytes in version 1, and later four.
  const size_t length_bytes = text[kSignature.size()] == 1 ? 2 : 4;
  const size_t start = kLengthOffset + length_bytes;
  uint32_t length = 0;
  std::memcpy(&length, &file[kLengthOffset], length_bytes);
  if (length > file.size() - start) fail("the .npy file ends within its header");
  const std::string_view header = text.substr(start, length);

  // Such as '<f4: the opening quote, the byte order, and the code.
  const std::string_view description = entry(header, "descr", "'\"");
  const auto* code = std::ranges::find(kTypeCodes, description.substr(std::min<size_t>(2, description.size())),
                                       &std::pair<std::string_view, DType>::first);
  if (code == std::end(kTypeCodes))
    fail("the .npy file holds elements of the type ", description, "', which are not numbers");
  const bool column_major = entry(header, "fortran_order", ",}").starts_with("True");
  Dims dims = shape_in(header);
  const std::span<const std::byte> elements = file.subspan(start + length);
  if (const uint64_t needed = packed_bytes(code->second, element_count(dims)); elements.size() != needed) {
    fail("the .npy file has ", elements.size(), " bytes of data, but ", code->second, dims, " takes ", needed);
  }

  Permutation order = identity_permutation(std::ssize(dims));
  if (column_major) std::ranges::reverse(order);
  Array array(code->second, permuted(dims, order));
  std::ranges::copy(elements, array.bytes().begin());
  if (description[1] == '>') swap_bytes(array);
  if (array.dtype() == DType::BOOL) {
    for (std::byte& byte : array.bytes()) byte = std::byte{byte != std::byte{0}};
  }
  return Constant(array).transposed(order).load();
}

Bytes npy_header(const Array& array) {
  const auto* code = std::ranges::find(kTypeCodes, array.dtype(), &std::pair<std::string_view, DType>::second);
  if (code == std::end(kTypeCodes)) unsupported("NumPy has no type for ", array.dtype(), " values");
  std::string header =
      cat("{'descr': '", byte_width(array.dtype()) == 1 ? '|' : '<', code->first,
          "', 'fortran_order': False, 'shape': (", join(array.dims()), array.rank() == 1 ? "," : "", "), }");
  constexpr size_t kAlignment = 64;
  constexpr size_t kHeaderOffset = kLengthOffset + 2;
  header.append(kAlignment - 1 - (header.size() + kHeaderOffset) % kAlignment, ' ');
  header += '\n';
  const std::string whole = cat(kSignature, '\1', '\0', static_cast<char>(header.size() % 256),
                                static_cast<char>(header.size() / 256), header);
  const auto bytes = std::as_bytes(std::span(whole));
  return {bytes.begin(), bytes.end()};
}

}  // namespace circlet
