#include "cli/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <set>

#include "support/limits.h"

namespace circlet::cli {
namespace {

auto version_of(const struct stat& status) {
  return std::tuple(status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

class FileSource final : public Source {
 public:
  FileSource(std::string path, const struct stat& status) : Source(std::move(path), status.st_size), opened_(status) {
    in_use().insert(this);
  }
  ~FileSource() override {
    release();
    in_use().erase(this);
  }

  static std::set<const FileSource*>& in_use() {
    static std::set<const FileSource*> files;
    return files;
  }

  void require_unchanged() const {
    struct stat now{};
    if (stat(name().c_str(), &now) != 0 || version_of(now) != version_of(opened_)) changed();
  }

  // A model may have more data files than a process may hold open, so only the latest few stay open.
  int descriptor() const {
    constexpr size_t kMostOpen = 64;
    if (descriptor_ >= 0) return descriptor_;
    if (open_files().size() >= kMostOpen) open_files().front()->release();
    descriptor_ = open(name().c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) unreadable();
    open_files().push_back(this);
    return descriptor_;
  }

 private:
  [[noreturn]] void changed() const {
    throw ReadFailure(cat("'", name(), "' was changed, moved or deleted while it was being read"));
  }
  [[noreturn]] void unreadable() const { throw ReadFailure(cat("cannot read '", name(), "': ", std::strerror(errno))); }

  void release() const {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    std::erase(open_files(), this);
  }

  static std::vector<const FileSource*>& open_files() {
    static std::vector<const FileSource*> files;
    return files;
  }

  void fetch(uint64_t offset, std::span<std::byte> out) const override {
    while (!out.empty()) {
      const ssize_t count = pread(descriptor(), out.data(), out.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) unreadable();
      if (count == 0) changed();
      out = out.subspan(count);
      offset += count;
    }
  }

  struct stat opened_;
  mutable int descriptor_ = -1;
};

// Device and inode. Absent if there is no such file.
using FileId = std::optional<std::pair<dev_t, ino_t>>;

FileId id_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? FileId({status.st_dev, status.st_ino}) : std::nullopt;
}

struct DataFileUse {
  std::string path;
  FileId model;
};

// They stay when the model is closed, since a later step may write.
std::map<FileId, DataFileUse> data_files_seen;

// Null if there is none.
SourcePtr open_data_file(const std::string& path, const std::string& model) {
  const FileId id = id_of(path);
  if (!id) return nullptr;
  data_files_seen.try_emplace(id, path, id_of(model));
  return open_file(path);
}

}  // namespace

void require_no_data_file(const std::vector<OutputFile>& files) {
  for (const OutputFile& file : files) {
    const auto found = data_files_seen.find(id_of(file.name));
    if (found == data_files_seen.end()) continue;
    // An ONNX model that is converted onto itself gets its weights back in the new data file.
    if (id_of(files[0].name) == found->second.model && file.name == files[0].name + ".data") continue;
    fail("cannot write '", file.name, "': it is the data file '", found->second.path,
         "', which holds the model's weights. Choose another name or folder");
  }
}

SourcePtr open_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail("cannot read '", path, "': ", std::strerror(errno));
  if (S_ISDIR(status.st_mode)) fail("'", path, "' is a folder; name the file in it");
  if (!S_ISREG(status.st_mode)) fail("'", path, "' is a pipe or a device; save it as a file first");
  return std::make_shared<FileSource>(path, status);
}

Bytes read_file(const std::string& path) {
  const SourcePtr source = open_file(path);
  if (source->size() > limits::kArrayBytes) fail("'", path, "' is larger than ", byte_count_text(limits::kArrayBytes));
  Bytes bytes(source->size());
  source->read(0, bytes);
  return bytes;
}

void require_files_unchanged() { std::ranges::for_each(FileSource::in_use(), &FileSource::require_unchanged); }

std::string read_text(const std::string& path) {
  const Bytes bytes = read_file(path);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Symbolic links are followed, as a Hugging Face cache consists of them. The reader has refused `..` already.
Session open_model(const std::string& path) {
  const std::string folder = path.substr(0, path.find_last_of('/') + 1);
  return {open_file(path), [&](const std::string& location) { return open_data_file(folder + location, path); }};
}

}  // namespace circlet::cli
