// A coroutine that starts at once, and pauses only where it awaits something outside the core: another runtime, or
// another worker.
//
// In a browser these answer through a promise, which WebAssembly cannot wait for. With a Task the verifier and the
// quantizer are still straight-line code: they return to the host at `co_await`, and go on when the host answers.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace circlet {

template <class T>
class [[nodiscard]] Task {
 public:
  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): the language's
  // protocol.
  struct promise_type {
    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        return self.promise().caller;
      }
    };

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_never initial_suspend() const noexcept { return {}; }
    ResumeCaller final_suspend() const noexcept { return {}; }
    void return_value(T result) { value.emplace(std::move(result)); }
    void unhandled_exception() { failure = std::current_exception(); }

    std::optional<T> value;
    std::exception_ptr failure;
    std::coroutine_handle<> caller = std::noop_coroutine();
  };
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool is_done() const { return handle_.done(); }
  // Once it is done: what it returned, or what it threw.
  T result() {
    if (handle_.promise().failure) std::rethrow_exception(handle_.promise().failure);
    return std::move(handle_.promise().value).value();
  }

  bool await_ready() const { return is_done(); }
  void await_suspend(std::coroutine_handle<> caller) { handle_.promise().caller = caller; }
  T await_resume() { return result(); }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace circlet
