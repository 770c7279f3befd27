// Chooses the scale and the zero point of each activation.
#pragma once

#include "quantize/histogram.h"
#include "quantize/saturation.h"
#include "quantize/scale_groups.h"

namespace circlet::quantize {

// For one scale group, in int8 or int16.
struct Scale {
  float step;
  int64_t zero_point;
  // What an int16 input or output has held, which is less than its symmetric scale covers. An 8-bit edge spans this.
  std::optional<std::pair<float, float>> edge_range;

  // The narrowest that covers the range.
  static Scale covering(Range range, DType dtype);
  // In int16, int8 or uint8. The last two hold the same real numbers.
  Type as(DType dtype) const;
  bool operator==(const Scale&) const = default;
};

// The one that a LOGISTIC, a SOFTMAX or the like must give its result.
Scale fixed_scale(const Node& node, const IntegerKernels& kernels);

class RangeCalibrator {
 public:
  explicit RangeCalibrator(const ScaleGroups& groups);

  void observe(const Node& node, std::span<const Array> operands, std::span<const Array> results);
  void add(const RangeCalibrator& other);
  // `nodes` are all of the model's, in order.
  void carry_in(Parcel& parcel, std::span<const Node* const> nodes);
  // In place of any runs.
  void adopt(const Profiles& recorded);
  // For each group.
  std::vector<Scale> scales(Model& model, const IntegerKernels& kernels, const Selection& selection, const Masks& masks,
                            const Floors& floors) const;

 private:
  struct Observed {
    void carry_in(Parcel& parcel) { parcel.carry(histogram, input_values); }

    Histogram histogram;
    std::vector<float> input_values;  // Some, if the group holds an input of the model.
  };

  const ScaleGroups& groups_;
  std::set<Value> sources_;
  std::vector<Observed> observed_;
  std::map<const Node*, float> least_maxima_;
  bool has_only_extremes_ = false;
};

}  // namespace circlet::quantize
