// Several workers that calibrate one model together, without sharing memory.
//
// Each runs the whole quantizer on a model of its own. In a pass over the samples it runs only its share of them, and
// pauses. The host hands every share's findings to every worker, and all go on from the same sum.
//
// Float sums depend on their order. So the samples are always cut into the same kShares shares, whose findings are
// added in the same order, and one worker gives the same bytes as four.
#pragma once

#include "quantize/parcel.h"
#include "quantize/samples.h"
#include "support/task.h"

namespace circlet::quantize {

class Crew {
 public:
  static constexpr size_t kShares = 4;

  // This worker takes every `size`th share, from `member` on. One that is alone never pauses.
  explicit Crew(size_t member = 0, size_t size = 1) : member_(member), size_(size) {}

  size_t size() const { return size_; }

  // `blank()` makes findings of no samples, and `run(findings, samples)` fills them in. They have add() and carry_in().
  template <class Blank, class Run>
  Task<std::invoke_result_t<Blank>> gather(const SampleSet& samples, Blank blank, Run run) {
    const auto findings_of = [&](size_t share) {
      auto findings = blank();
      run(findings, share_of(samples, share));
      return findings;
    };
    const auto received = [&](size_t share) {
      auto findings = blank();
      Parcel(receive_(share)).carry(findings);
      return findings;
    };
    if (size_ > 1) {
      for (size_t share = member_; share < kShares; share += size_) {
        auto findings = findings_of(share);
        Parcel parcel;
        parcel.carry(findings);
        packed_.push_back(std::move(parcel).bytes());
      }
      co_await Pause{.crew = this};
    }
    auto sum = blank();
    for (size_t share = 0; share < kShares; ++share) sum.add(size_ > 1 ? received(share) : findings_of(share));
    receive_ = nullptr;
    co_return std::move(sum);
  }

  // After the next pass, only one worker need go on.
  void announce_last_pass() { is_last_pass_ = true; }

  // For the host, while the worker is paused.
  bool is_last_pass() const { return is_last_pass_; }
  std::vector<Bytes> take_own_shares() { return std::exchange(packed_, {}); }
  // Returns when the worker has paused again or is done.
  void resume(std::function<Bytes(size_t share)> receive) {
    receive_ = std::move(receive);
    std::exchange(waiting_, {}).resume();
  }

 private:
  struct Pause : std::suspend_always {
    void await_suspend(std::coroutine_handle<> task) const { crew->waiting_ = task; }

    Crew* crew;
  };

  static SampleSet share_of(const SampleSet& samples, size_t share) {
    const auto start_of = [&](size_t index) {
      return samples.begin() + static_cast<ptrdiff_t>(index * samples.size() / kShares);
    };
    return {start_of(share), start_of(share + 1)};
  }

  size_t member_, size_;
  bool is_last_pass_ = false;
  std::vector<Bytes> packed_;
  std::function<Bytes(size_t)> receive_;
  std::coroutine_handle<> waiting_;
};

}  // namespace circlet::quantize
