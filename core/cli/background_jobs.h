// One thread that does jobs in the order in which they come. Under Node there is none, and each is done at once.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <thread>

namespace circlet::cli {

class BackgroundJobs {
 public:
  // The result rethrows what the job throws. Jobs that have not begun when this object goes are dropped.
  std::future<void> add(std::function<void()> work) {
    std::packaged_task<void()> job(std::move(work));
    std::future<void> done = job.get_future();
#ifdef __EMSCRIPTEN__
    job();
#else
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    has_jobs_.notify_one();
#endif
    return done;
  }

#ifndef __EMSCRIPTEN__
 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_jobs_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
      std::packaged_task<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any has_jobs_;
  std::deque<std::packaged_task<void()>> jobs_;
  std::jthread thread_{std::bind_front(&BackgroundJobs::serve, this)};
#endif
};

}  // namespace circlet::cli
