#include "formats/onnx/parse_context.h"

#include <algorithm>
#include <cstring>

#include "support/limits.h"
#include "support/window.h"

namespace circlet::onnx {

std::string relative_path(std::string location) {
  std::ranges::replace(location, '\\', '/');
  std::vector<std::string_view> steps = split_text(location, '/');
  std::erase_if(steps, [](std::string_view step) { return step.empty() || step == "."; });
  if (steps.empty() || location.contains('\0')) fail("its external data has no valid location");
  const bool has_drive = steps[0].size() >= 2 && steps[0][1] == ':';
  if (location.starts_with('/') || has_drive || std::ranges::count(steps, "..") > 0) {
    fail("its data is said to be at '", location,
         "', outside the model's folder. Save the model with its data beside it");
  }
  return join(steps, "/");
}

void ParseContext::charge(uint64_t bytes) {
  if (bytes > limits::kGraphBytes - charged_) {
    fail("the graph takes more than ", byte_count_text(limits::kGraphBytes), " of memory without its weights");
  }
  charged_ += bytes;
}

std::string ParseContext::text(const WireReader& fields, const WireField& field) {
  charge(sizeof(std::string) + field.end - field.payload);
  return fields.text(field);
}

Bytes ParseContext::payload(const WireField& field) {
  charge(field.end - field.payload);
  Bytes bytes(field.end - field.payload);
  source_->read(field.payload, bytes);
  return bytes;
}

void ParseContext::append_integers(const WireReader& fields, const WireField& field, Dims& to) {
  if (field.type != WireType::Delimited) {
    charge(sizeof(int64_t));
    to.push_back(fields.integer(field));
    return;
  }
  const Bytes packed = payload(field);
  for (std::span<const std::byte> rest = packed; !rest.empty();) {
    const std::optional<uint64_t> number = take_varint(rest);
    if (!number) fail("the list of numbers at byte ", field.begin, " is damaged");
    charge(sizeof(int64_t));
    to.push_back(static_cast<int64_t>(*number));
  }
}

void ParseContext::append_reals(const WireReader& fields, const WireField& field, std::vector<float>& to) {
  if (field.type != WireType::Delimited) fields.expect(field, WireType::Fixed32);
  const Bytes packed = payload(field);
  if (packed.size() % sizeof(float) != 0) fail("the list of numbers at byte ", field.begin, " is damaged");
  if (packed.empty()) return;
  const size_t before = to.size();
  to.resize(before + packed.size() / sizeof(float));
  std::memcpy(&to[before], packed.data(), packed.size());
}

SourceRange ParseContext::external_range(const std::string& location, uint64_t offset, uint64_t length) {
  const std::string path = relative_path(location);
  OpenFile& file = files_[path];
  if (!file.source) {
    const SourcePtr opened = open_data_file_ ? open_data_file_(path) : nullptr;
    file.source = opened ? windowed(opened) : missing_source(path);
    file.description = {.name = path, .size = opened ? Nullable<uint64_t>(opened->size()) : std::nullopt};
  }
  file.description.needed = std::max(file.description.needed, offset + length);
  return {file.source, offset, length};
}

std::vector<DataFile> ParseContext::data_files() const {
  std::vector<DataFile> files;
  for (const auto& [path, file] : files_) files.push_back(file.description);
  return files;
}

}  // namespace circlet::onnx
