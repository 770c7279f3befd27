#pragma once

#include <algorithm>

#include "support/progress.h"

namespace circlet::quantize {

// Counts runs of the model. The total is an estimate, so only finish() reports the end.
class Meter {
 public:
  Meter(Progress progress, size_t total) : progress_(std::move(progress)), total_(total + 1) {}

  void expect(size_t more) { total_ += more; }
  void tick(size_t runs = 1) { report(std::min(done_ + runs, total_ - 1)); }
  void finish() { report(total_); }

 private:
  void report(size_t done) {
    done_ = done;
    if (progress_) progress_(done_, total_);
  }

  Progress progress_;
  size_t total_;
  size_t done_ = 0;
};

}  // namespace circlet::quantize
