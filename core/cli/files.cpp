#include "cli/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "support/limits.h"

namespace circlet::cli {
namespace {

class FileSource final : public Source {
 public:
  using Source::Source;
  ~FileSource() override { release(); }

 private:
  // A model may have more data files than a process may hold open, so only the latest few stay open.
  int descriptor() const {
    constexpr size_t kMostOpen = 64;
    if (descriptor_ >= 0) return descriptor_;
    if (open_files().size() >= kMostOpen) open_files().front()->release();
    descriptor_ = open(name().c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail("cannot read '", name(), "': ", std::strerror(errno));
    open_files().push_back(this);
    return descriptor_;
  }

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
      if (count <= 0)
        fail("cannot read '", name(), "': ", count == 0 ? "it has changed since it was opened" : std::strerror(errno));
      out = out.subspan(count);
      offset += count;
    }
  }

  mutable int descriptor_ = -1;
};

}  // namespace

SourcePtr open_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail("cannot read '", path, "': ", std::strerror(errno));
  if (S_ISDIR(status.st_mode)) fail("'", path, "' is a folder; name the file in it");
  if (!S_ISREG(status.st_mode)) fail("'", path, "' is a pipe or a device; save it as a file first");
  return std::make_shared<FileSource>(path, status.st_size);
}

Bytes read_file(const std::string& path) {
  const SourcePtr source = open_file(path);
  if (source->size() > limits::kArrayBytes) fail("'", path, "' is larger than ", byte_count_text(limits::kArrayBytes));
  Bytes bytes(source->size());
  source->read(0, bytes);
  return bytes;
}

// Symbolic links are followed, as a Hugging Face cache consists of them. The reader has refused `..` already.
Session open_model(const std::string& path) {
  const std::string folder = path.substr(0, path.find_last_of('/') + 1);
  return {open_file(path), [&](const std::string& location) {
            return access((folder + location).c_str(), F_OK) == 0 ? open_file(folder + location) : nullptr;
          }};
}

}  // namespace circlet::cli
