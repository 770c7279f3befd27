#include "targets/target.h"

#include <algorithm>

namespace circlet {

const Target& default_target(Format format) {
  static const Target kTflite{.missing_operators = {"INSTANCE_NORM", "RMS_NORM", "ROPE", "GRU", "CUSTOM:Erf"},
                              .idle_rules = {"separate_tconv_activation"}};
  // ONE cannot write float16 constants. onert cannot run DENSIFY, and miscomputes a slice of rank 5.
  static const Target kCircle{
      .needs_plain_weights = true, .highest_slice_rank = 4, .avoids_onert_faults = true, .goes_to_one = true};
  return format == Format::Tflite ? kTflite : kCircle;
}

TargetTraits traits_of(const Target& target, Format source) {
  // Not every runtime for Circle has Erf, so it stays only where a Circle or TFLite file has chosen it.
  const auto lacks = [&target, source](std::string_view op) {
    return std::ranges::contains(target.missing_operators, op) || (op == "CUSTOM:Erf" && source == Format::Onnx);
  };
  return {.lacks = lacks, .idle_rules = target.idle_rules, .needs_plain_weights = target.needs_plain_weights};
}

}  // namespace circlet
