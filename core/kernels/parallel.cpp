// A layer of a small network takes ten microseconds, and waking a thread takes longer. So workers spin for a while
// before they sleep, which general thread pools do not. Each thread starts on its own part of the range, so that it
// meets the rows that it wrote in the layer before, and then helps with the others'. Nobody waits for a worker that is
// late.
#include "kernels/parallel.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>

#include "kernels/loops.h"

namespace circlet {

#ifdef __EMSCRIPTEN__
void parallel_for(ptrdiff_t count, double /*cycles*/, const std::function<void(ptrdiff_t, ptrdiff_t)>& work) {
  if (count > 0) work(0, count);
}
ThreadLimit::ThreadLimit(int64_t /*count*/) : before_(1) {}
ThreadLimit::~ThreadLimit() { static_cast<void>(before_); }
int thread_count() { return 1; }
#else
namespace {

constexpr int kMostThreads = 64;
// A part of fewer cycles is done sooner than it is handed over.
constexpr double kCyclesPerThread = 6000;
constexpr ptrdiff_t kChunksPerThread = 4;

int core_count() { return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, kMostThreads); }

int& chosen_thread_count() {
  static int count = core_count();
  return count;
}

// Gives the core away now and then, in case the thread that is waited for needs it.
template <class Condition>
bool spin_until(Condition holds, std::chrono::microseconds patience) {
  constexpr int kLooksBetweenYields = 4000;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  do {
    for (int look = 0; look < kLooksBetweenYields; ++look) {
      if (holds()) return true;
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

class Workers {
 public:
  explicit Workers(int count) {
    for (int index = 1; index < count; ++index) std::thread([this, index] { serve(index); }).detach();
  }

  // False if they are busy with another loop.
  bool try_to_run(ptrdiff_t count, int threads, const std::function<void(ptrdiff_t, ptrdiff_t)>& work) {
    if (is_taken_.exchange(true)) return false;
    work_ = &work;
    loops_ = &loops();
    threads_ = threads;
    chunk_ = std::max<ptrdiff_t>(count / (threads * kChunksPerThread), 1);
    for (int index = 0; index < threads; ++index) {
      parts_[index].next = count * index / threads;
      parts_[index].end = count * (index + 1) / threads;
    }
    is_open_ = true;
    ++round_;
    if (sleepers_ > 0) round_.notify_all();
    take_part(0);
    is_open_ = false;
    while (helpers_ > 0) spin_until([&] { return helpers_ == 0; }, std::chrono::milliseconds(1));
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    is_taken_ = false;
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  struct alignas(64) Part {
    std::atomic<ptrdiff_t> next;
    ptrdiff_t end;
  };

  [[noreturn]] void serve(int index) {
    constexpr std::chrono::microseconds kPatience(500);
    for (uint32_t seen = 0;;) {
      if (!spin_until([&] { return round_ != seen; }, kPatience)) {
        ++sleepers_;
        round_.wait(seen);
        --sleepers_;
      }
      seen = round_;
      ++helpers_;
      if (is_open_ && index < threads_) take_part(index);
      --helpers_;
    }
  }

  void take_part(int own) {
    const UsingLoops as_the_caller(*loops_);
    try {
      for (int offset = 0; offset < threads_; ++offset) {
        Part& part = parts_[(own + offset) % threads_];
        while (part.next < part.end) {
          const ptrdiff_t begin = part.next.fetch_add(chunk_);
          if (begin < part.end) (*work_)(begin, std::min(begin + chunk_, part.end));
        }
      }
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      failure_ = std::current_exception();
    }
  }

  alignas(64) std::atomic<uint32_t> round_ = 0;
  std::atomic<bool> is_open_ = false;
  const std::function<void(ptrdiff_t, ptrdiff_t)>* work_ = nullptr;
  const Loops* loops_ = nullptr;
  int threads_ = 0;
  ptrdiff_t chunk_ = 1;
  alignas(64) std::atomic<int> helpers_ = 0;  // Those that may be looking at the loop.
  std::atomic<int> sleepers_ = 0;
  alignas(64) std::atomic<bool> is_taken_ = false;
  std::array<Part, kMostThreads> parts_{};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace

void parallel_for(ptrdiff_t count, double cycles, const std::function<void(ptrdiff_t, ptrdiff_t)>& work) {
  const auto items = static_cast<double>(count);
  const auto threads = static_cast<int>(std::min({items * cycles / kCyclesPerThread, items, 1.0 * thread_count()}));
  if (threads > 1) {
    // Never destroyed, since its threads run until the process ends.
    static auto* const kWorkers = new Workers(core_count());
    if (kWorkers->try_to_run(count, threads, work)) return;
  }
  if (count > 0) work(0, count);
}

ThreadLimit::ThreadLimit(int64_t count) : before_(thread_count()) {
  chosen_thread_count() = static_cast<int>(std::clamp<int64_t>(count, 1, before_));
}
ThreadLimit::~ThreadLimit() { chosen_thread_count() = before_; }
int thread_count() { return chosen_thread_count(); }
#endif

}  // namespace circlet
