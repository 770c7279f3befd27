// Holds quantized variants of a model against the float one.
#pragma once

#include "quantize/crew.h"
#include "quantize/meter.h"
#include "quantize/nodes.h"
#include "quantize/report.h"
#include "quantize/saturation.h"

namespace circlet::quantize {

// What is kept of a tensor: all of a small one, and evenly spread elements of a large one.
struct Sketch {
  Sketch() = default;
  Sketch(const Array& stored, const Type& type, size_t most_elements);
  void carry_in(Parcel& parcel) { parcel.carry(dims, values, choices); }

  Dims dims;
  std::vector<float> values;
  // For rows of scores, the index of each row's highest. For whole numbers, the values.
  std::vector<int64_t> choices;
};

// One tensor against its float version, over any number of samples.
struct Agreement {
  void add(const Sketch& reference, const Sketch& candidate);
  // Over the signal.
  double relative_noise() const;
  Nullable<double> snr() const;
  Nullable<double> cosine() const;

  double signal = 0, noise = 0, product = 0, candidate_power = 0;
  bool has_new_nans = false;  // Or infinities.
  int64_t choices = 0, same_choices = 0;
};

// What the float model gives.
struct References {
  void add(References later);
  void carry_in(Parcel& parcel) { parcel.carry(outputs, work); }

  std::vector<std::vector<Sketch>> outputs;  // By sample and output.
  int64_t work = 0;                          // Of the first run, in multiply-adds or their worth.
};

Task<References> references_of(Model& floats, Samples& samples, const SampleSet& set, Crew& crew, Meter& meter);

class Examiner {
 public:
  Examiner(References references, Samples& samples, SampleSet set, Meter& meter)
      : references_(std::move(references)), samples_(samples), set_(std::move(set)), meter_(meter) {}

  size_t sample_count() const { return set_.size(); }
  int64_t work() const { return references_.work; }
  // For each output, on the first so many samples.
  std::vector<Agreement> outputs_of(Model& candidate, size_t sample_count = SIZE_MAX) const;
  // For each source node, on a few samples. The candidate must be made from `floats` as that is now. What lies
  // beyond the limits of its tensors is no error.
  std::map<uint32_t, Agreement> layers_of(Model& floats, Model& candidate, const Limits& limits) const;

  static constexpr size_t kSamplesForLayers = 2;

 private:
  std::vector<Sketch> run(Executor& executor, const Model& model, size_t index, const RunHooks& hooks = {}) const;

  References references_;
  Samples& samples_;
  SampleSet set_;
  Meter& meter_;
};

}  // namespace circlet::quantize
