#include "quantize/calibrate.h"

#include "quantize/decouple.h"
#include "quantize/divisors.h"
#include "quantize/equalize.h"

namespace circlet::quantize {
namespace {

// The first pass only finds masks and gains, for which a part of the samples will do.
constexpr size_t kMostProfiledSamples = 24;

}  // namespace

size_t calibration_runs(size_t samples) { return samples + std::min(samples, kMostProfiledSamples) + 1; }

Task<Calibrated> calibrate(Model& model, const IntegerKernels& kernels, SamplePasses passes, const SampleSet& set) {
  const SampleSet some = some_of(set, kMostProfiledSamples);
  Profiles profiles = set.empty() ? recorded_profiles(model) : Profiles();
  if (!set.empty()) profiles = co_await passes.profile(some);
  // 16 bits leave levels enough for the quietest channel.
  const bool equalizes = !set.empty() && kernels.dtype() != DType::INT16;
  const Decoupling decoupling = equalizes ? decouple_channels(model, kernels, profiles) : Decoupling();
  if (decoupling.has_changed_model) profiles = co_await passes.profile(some);
  const Masks masks = set.empty() ? Masks() : raise_masks(model, profiles);
  if (!masks.floors.empty()) profiles = co_await passes.profile(some);

  Selection selection = select_nodes(model, kernels, profiles, masks);
  guard_divisors(model, selection, profiles);
  const ScaleGroups groups(model, selection);

  Floors floors;
  if (equalizes) {
    ChannelClasses classes;
    passes.run_one(some.front(), std::bind_front(&ChannelClasses::observe, &classes));
    classes.finish();
    floors = equalize(model, classes, profiles, selection, groups, decoupling.floors);
  }

  Observations found = co_await passes.observe(set, selection, groups);
  if (set.empty()) found.ranges.adopt(profiles);
  Scales scales;
  for (const auto& [node, form] : selection.forms) {
    if (scales.contains(form.dtype)) continue;
    scales[form.dtype] = found.ranges.scales(model, kernels.with_dtype(form.dtype), selection, masks, floors);
  }
  co_return {plan_integers(model, kernels, selection, groups, scales, found.moments),
             std::move(selection.float_reasons), saturation_limits(model, kernels.dtype(), floors)};
}

}  // namespace circlet::quantize
