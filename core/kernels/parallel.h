// Sharing a loop among the processor's cores. In WASM there is one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace circlet {

// Calls `work(begin, end)` on ranges that cover [0, count) once. `cycles` is a rough cost of one item, which decides
// whether other threads are worth waking. What an item computes must not depend on the range that it comes in.
void parallel_for(ptrdiff_t count, double cycles, const std::function<void(ptrdiff_t, ptrdiff_t)>& work);

// One for each core that the process may use, unless there is a ThreadLimit.
int thread_count();

class ThreadLimit {
 public:
  // One thread is always left.
  explicit ThreadLimit(int64_t count);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int before_;
};

}  // namespace circlet
