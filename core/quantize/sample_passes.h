// The passes over the calibration samples, which the workers of a crew share.
#pragma once

#include "quantize/crew.h"
#include "quantize/meter.h"
#include "quantize/planning.h"

namespace circlet::quantize {

// What the last pass finds: the ranges of the activations, and the moments of the layers' inputs.
class Observations {
 public:
  // `samples` is how many there will be in all.
  Observations(Model& model, const Selection& selection, const ScaleGroups& groups, size_t samples);

  void observe(const Node& node, std::span<const Array> operands, std::span<const Array> results,
               std::minstd_rand& random);
  void add(const Observations& other);
  void carry_in(Parcel& parcel);

  RangeCalibrator ranges;
  std::map<WeightsKey, Moments> moments;

 private:
  const Selection& selection_;
  std::vector<Node*> nodes_;
  std::vector<WeightsKey> keys_;  // Of `moments`, in the order in which the layers run.
  ptrdiff_t rows_per_sample_;
};

class SamplePasses {
 public:
  SamplePasses(Model& model, Samples& samples, Crew& crew, Meter& meter)
      : model_(model), samples_(samples), crew_(crew), meter_(meter) {}

  Task<Profiles> profile(const SampleSet& set);
  Task<Observations> observe(const SampleSet& set, const Selection& selection, const ScaleGroups& groups);
  // Every worker runs it.
  void run_one(size_t sample, const RunHooks::Observer& observe);

 private:
  void run(Executor& executor, const SampleSet& share, const RunHooks::Observer& observe);

  Model& model_;
  Samples& samples_;
  Crew& crew_;
  Meter& meter_;
};

}  // namespace circlet::quantize
