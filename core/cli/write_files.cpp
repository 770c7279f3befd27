#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <deque>
#include <filesystem>
#include <future>
#include <list>

#include "cli/background_jobs.h"
#include "cli/files.h"
#include "kernels/buffer.h"
#include "kernels/parallel.h"

namespace circlet::cli {
namespace {

// Where the symbolic links lead, even if no file is there yet. A rename would replace the link itself.
std::string link_target(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::filesystem::path target = path;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code is_no_link;
    const std::filesystem::path next = std::filesystem::read_symlink(target, is_no_link);
    if (is_no_link) return target.string();
    target = target.parent_path() / next;
  }
  fail("cannot write '", path, "': ", std::strerror(ELOOP));
}

// A file that takes its name only when it is whole.
class PendingFile {
 public:
  explicit PendingFile(std::string path)
      : path_(std::move(path)), target_(link_target(path_)), partial_(cat(target_, ".", getpid(), ".partial")) {
    struct stat status{};
    const bool exists = stat(target_.c_str(), &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) fail("cannot write '", path_, "': it is a folder or a device");
    const mode_t mode = exists ? status.st_mode & 0777 : 0666;
    descriptor_ = open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    check(descriptor_ >= 0);
    // The umask may have narrowed it. A file system without modes refuses, which does no harm.
    if (exists) fchmod(descriptor_, mode);
  }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    if (descriptor_ >= 0) close(descriptor_);
    discard();
  }

  void append(std::span<const std::byte> bytes) const {
    // The kernel clears a write's pages before it fills them, and these stay in the cache between the two.
    constexpr size_t kLongestWrite = 256 << 10;
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), std::min<size_t>(bytes.size(), kLongestWrite));
      if (count < 0 && errno == EINTR) continue;
      check(count > 0);
      bytes = bytes.subspan(count);
    }
  }
  void finish() { check(close(std::exchange(descriptor_, -1)) == 0); }
  void publish() const { check(rename(partial_.c_str(), target_.c_str()) == 0); }
  void discard() const { unlink(partial_.c_str()); }

 private:
  void check(bool succeeded) const {
    if (!succeeded) fail("cannot write '", path_, "': ", std::strerror(errno));
  }

  std::string path_, target_, partial_;
  int descriptor_;
};

std::list<PendingFile> pending;

void discard_and_end(int signal) {
  for (const PendingFile& file : pending) file.discard();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// A signal that the caller ignores, as `nohup` does SIGHUP, stays ignored.
void discard_on(int signal) {
  struct sigaction inherited{};
  if (sigaction(signal, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
    std::signal(signal, discard_and_end);
}

// Writing to the page cache takes a core as long as reading and transforming does, so chunks are written while the next
// ones are made.
void write_plan(const WritePlan& plan, const PendingFile& file) {
  struct Chunk {
    Buffer bytes;
    std::future<void> written;
  };
  struct Ring {
    uint64_t chunk_bytes;
    std::deque<Chunk> chunks;
  };
  // Short chunks stay in the processor's cache. But a scattered tensor is read again for each of its chunks.
  Ring short_chunks{512 << 10, std::deque<Chunk>(16)};
  Ring long_chunks{16 << 20, std::deque<Chunk>(3)};
  const ThreadLimit leaves_a_core(thread_count() - 1);
  BackgroundJobs writer;
  for (uint64_t offset = 0; offset < plan.size();) {
    const Constant& last = plan.data_at(std::min(offset + short_chunks.chunk_bytes, plan.size()) - 1);
    auto& [budget, chunks] = last.is_scattered() ? long_chunks : short_chunks;
    auto& [buffer, written] = chunks.emplace_back(std::move(chunks.front()));
    chunks.pop_front();
    if (written.valid()) written.get();
    if (!buffer) buffer = make_buffer(std::min(budget, plan.size()));
    const std::span bytes(buffer.get(), plan.chunk_end(offset, budget) - offset);
    plan.read(offset, bytes);
    offset += bytes.size();
    written = writer.add([&file, bytes] { file.append(bytes); });
  }
  for (Ring* ring : {&short_chunks, &long_chunks}) {
    for (Chunk& chunk : ring->chunks) {
      if (chunk.written.valid()) chunk.written.get();
    }
  }
}

}  // namespace

void write_files(const std::vector<OutputFile>& files) {
  require_no_data_file(files);
  const std::shared_ptr<void> clean_up(nullptr, [](void*) { pending.clear(); });
  for (const OutputFile& file : files) pending.emplace_back(file.name);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) discard_on(signal);
  // A file size limit then fails the write, as a full disk does, rather than ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  auto target = pending.begin();
  for (const OutputFile& file : files) {
    write_plan(file.plan, *target);
    (target++)->finish();
  }
  require_files_unchanged();
  // Data files first, so that a model never appears without them.
  for (auto file = pending.rbegin(); file != pending.rend(); ++file) file->publish();
}

}  // namespace circlet::cli
