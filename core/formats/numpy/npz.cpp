// A .npz file is a ZIP archive of .npy files, stored or deflated.
#include <boost/beast/zlib/inflate_stream.hpp>
#include <cstring>

#include "formats/numpy/files.h"
#include "support/limits.h"

namespace circlet {
namespace {

using Archive = std::span<const std::byte>;

constexpr uint32_t kEntry = 0x04034b50;
constexpr uint32_t kDirectoryEntry = 0x02014b50;
constexpr uint32_t kDirectoryEnd = 0x06054b50;

// Offsets of the fields in ZIP's three records. A name, and any other parts of variable length, follow the fixed part.
namespace local_header {
constexpr uint64_t kNameLength = 26, kExtraLength = 28, kFixedBytes = 30;
}
namespace directory_entry {
constexpr uint64_t kMethod = 10, kPackedSize = 20, kSize = 24, kNameLength = 28, kExtraLength = 30, kCommentLength = 32,
                   kHeaderOffset = 42, kFixedBytes = 46;
}
namespace directory_end {
constexpr uint64_t kDirectorySize = 12, kDirectoryOffset = 16, kFixedBytes = 22;
}

constexpr uint16_t kStoredMethod = 0;
constexpr uint16_t kDeflateMethod = 8;

Archive part_of(Archive archive, uint64_t offset, uint64_t length) {
  if (offset > archive.size() || length > archive.size() - offset) fail("the .npz file is cut short or damaged");
  return archive.subspan(offset, length);
}

template <class T>
T field(Archive archive, uint64_t offset) {
  T value;
  std::memcpy(&value, part_of(archive, offset, sizeof(T)).data(), sizeof(T));
  return value;
}

Bytes inflated(Archive packed, uint64_t size) {
  constexpr uint64_t kBestRatio = 1032;  // Deflate cannot compress more than this.
  if (size > limits::kArrayBytes || size > packed.size() * kBestRatio) {
    fail("an array in the .npz file claims to have ", byte_count_text(size));
  }
  Bytes bytes(size);
  namespace zlib = boost::beast::zlib;
  zlib::z_params stream{
      .next_in = packed.data(), .avail_in = packed.size(), .next_out = bytes.data(), .avail_out = bytes.size()};
  boost::beast::error_code error;
  zlib::inflate_stream().write(stream, zlib::Flush::sync, error);
  if (stream.avail_out > 0 || (error && error != zlib::error::end_of_stream))
    fail("an array in the .npz file is damaged");
  return bytes;
}

std::string name_of_entry(Archive entry) {
  const Archive name_bytes =
      part_of(entry, directory_entry::kFixedBytes, field<uint16_t>(entry, directory_entry::kNameLength));
  std::string name(reinterpret_cast<const char*>(name_bytes.data()), name_bytes.size());
  if (name.ends_with(".npy")) name.resize(name.size() - 4);
  return name;
}

Array read_entry(Archive archive, Archive entry) {
  const uint64_t header = field<uint32_t>(entry, directory_entry::kHeaderOffset);
  if (field<uint32_t>(archive, header) != kEntry) fail("the .npz file is damaged, or larger than 2 GB");
  const uint64_t start = header + local_header::kFixedBytes +
                         field<uint16_t>(archive, header + local_header::kNameLength) +
                         field<uint16_t>(archive, header + local_header::kExtraLength);
  const uint64_t length = field<uint32_t>(entry, directory_entry::kPackedSize);
  const Archive data = part_of(archive, start, length);
  const auto method = field<uint16_t>(entry, directory_entry::kMethod);
  if (method == kStoredMethod) return read_npy(data);
  if (method != kDeflateMethod) fail("the .npz file is compressed with method ", method, ", which NumPy does not use");
  // The inflater reads a few bytes ahead, and the archive's directory follows in any case.
  const Archive packed = part_of(archive, start, length + 4);
  return read_npy(inflated(packed, field<uint32_t>(entry, directory_entry::kSize)));
}

std::vector<Archive> entries_of(Archive archive) {
  // This wraps in a file that is too short, which field() then refuses.
  uint64_t end = archive.size() - directory_end::kFixedBytes;
  while (field<uint32_t>(archive, end) != kDirectoryEnd) --end;
  Archive directory = part_of(archive, field<uint32_t>(archive, end + directory_end::kDirectoryOffset),
                              field<uint32_t>(archive, end + directory_end::kDirectorySize));
  std::vector<Archive> entries;
  while (!directory.empty()) {
    if (field<uint32_t>(directory, 0) != kDirectoryEntry) fail("the .npz file is damaged");
    const uint64_t length = directory_entry::kFixedBytes + field<uint16_t>(directory, directory_entry::kNameLength) +
                            field<uint16_t>(directory, directory_entry::kExtraLength) +
                            field<uint16_t>(directory, directory_entry::kCommentLength);
    entries.push_back(part_of(directory, 0, length));
    directory = directory.subspan(length);
  }
  return entries;
}

NamedArrays read_npz(Archive archive, const NameFilter& is_wanted) {
  std::vector<Archive> entries = entries_of(archive);
  if (is_wanted && std::ranges::any_of(entries, is_wanted, name_of_entry))
    std::erase_if(entries, [&](Archive entry) { return !is_wanted(name_of_entry(entry)); });
  NamedArrays arrays;
  uint64_t total = 0;
  for (const Archive entry : entries) {
    total += field<uint32_t>(entry, directory_entry::kSize);
    if (total > limits::kArrayBytes) fail("the .npz file holds more than ", byte_count_text(limits::kArrayBytes));
    arrays.push_back({name_of_entry(entry), read_entry(archive, entry)});
  }
  return arrays;
}

}  // namespace

NamedArrays read_numpy_file(const std::string& name, std::span<const std::byte> file, const NameFilter& is_wanted) {
  const uint32_t signature = file.size() < 4 ? 0 : field<uint32_t>(file, 0);
  return signature == kEntry || signature == kDirectoryEnd ? read_npz(file, is_wanted)
                                                           : NamedArrays{{name, read_npy(file)}};
}

}  // namespace circlet
