#include "formats/data_files.h"

#include <algorithm>

#include "formats/identify.h"
#include "support/window.h"

namespace circlet {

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

DataFiles::OpenFile DataFiles::open(const std::string& path) const {
  OpenFile absent{.description = {.name = path}, .source = missing_source(path)};
  try {
    const SourcePtr source = open_ ? open_(path) : nullptr;
    if (!source) return absent;
    absent.description.fault = diagnose_data_file(*source);
    if (!absent.description.fault) return {{.name = path, .size = source->size()}, windowed(source)};
  } catch (const Unreachable& error) {
    absent.description.fault = error.what();
  }
  return absent;
}

SourceRange DataFiles::range(const std::string& location, uint64_t offset, uint64_t length) {
  const std::string path = relative_path(location);
  OpenFile& file = files_[path];
  if (!file.source) file = open(path);
  file.description.needed = std::max(file.description.needed, offset + length);
  return {file.source, offset, length};
}

std::vector<DataFile> DataFiles::described() const {
  std::vector<DataFile> files;
  for (const auto& [path, file] : files_) files.push_back(file.description);
  return files;
}

}  // namespace circlet
