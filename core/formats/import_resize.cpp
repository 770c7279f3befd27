// Resizing a model that was exported with fixed sizes, whose RESHAPE targets have those sizes baked in.
//
// A model made for [1, 16, 4, 4] reshapes to the constant [1, 16, 16]. Given [8, 16, 4, 6], the target must become
// [8, 16, 24]. To find that, the model is also read at its own shapes (the baseline), where the reshape shows which
// result axis each input axis goes into. That result axis then grows by the same factor as the input axis.
//
// Axes are matched by their *span*: the product of the sizes before the axis, up to the product including it.
//
//   input   [1, 16, 4, 4]   spans 1..1, 1..16, 16..64, 64..256
//   result  [1, 16, 16]     spans 1..1, 1..16, 16..256
//
// If a changed axis overlaps several result axes, as when 16 is split into 4 x 4, there is no telling which should
// grow, and it is an error.
#include <algorithm>

#include "builder/movement.h"
#include "formats/import.h"

namespace circlet {
namespace {

struct AxisSpan {
  int64_t first, last;

  bool has_size_one() const { return first == last; }
};

std::vector<AxisSpan> spans_of(const Shape& shape) {
  // An open size stands in as a number with many divisors.
  constexpr int64_t kAnyOpenSize = 960;
  std::vector<AxisSpan> spans;
  int64_t before = 1;
  for (const Size& size : shape) {
    const Size including = substitute(size, [](const Atom&) { return Size(kAnyOpenSize); }) * before;
    spans.push_back({before, including.is_constant() ? including.value() : INT64_MAX});
    before = spans.back().last;
  }
  return spans;
}

// A RESHAPE at the model's own shapes.
struct BaselineReshape {
  std::vector<AxisSpan> input, result;
  std::optional<size_t> wildcard;    // The result axis whose target is -1.
  std::optional<int64_t> old_batch;  // Set if the user has changed nothing but the batch.

  // The result axis that must grow with this input axis. Absent if that is ambiguous.
  std::optional<size_t> result_axis_for(size_t input_axis) const {
    const AxisSpan changed = input[input_axis];
    const bool keeps_batch_first = input_axis == 0 && !result.empty() &&
                                   (changed.has_size_one() ? result[0].has_size_one() : old_batch == result[0].last);
    if (keeps_batch_first) return 0;

    std::vector<size_t> ones;  // Result axes of size 1 that lie within the span or at its ends.
    std::vector<size_t> overlapping;
    for (size_t axis = 0; axis < result.size(); ++axis) {
      const AxisSpan span = result[axis];
      if (span.has_size_one()) {
        if (span.first >= changed.first && span.first <= changed.last) ones.push_back(axis);
      } else if (span.last > changed.first && (span.first < changed.last || span.first == changed.first)) {
        overlapping.push_back(axis);
      }
    }
    if (changed.has_size_one() && ones.size() == 1) return ones[0];
    if (wildcard && (std::ranges::contains(overlapping, *wildcard) || std::ranges::contains(ones, *wildcard)))
      return wildcard;
    // Any axis of size 1 might be where a batch of 1 went.
    const bool ones_may_grow = !ones.empty() && (changed.has_size_one() || old_batch == 1);
    return overlapping.size() == 1 && !ones_may_grow ? std::optional(overlapping[0]) : std::nullopt;
  }
};

// Absent if the target does not fit the input.
std::optional<Shape> reshape_result(const Shape& input, const Shape& target) {
  try {
    Conditions conditions;
    return resolve_reshape(input, target, conditions);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The target that does to `input` what the baseline's does to its own input. Absent if that is ambiguous.
std::optional<Shape> grown_target(const Baseline::Site& baseline, const Shape& old_result, const Shape& input,
                                  std::optional<size_t> wildcard, std::optional<int64_t> old_batch) {
  const BaselineReshape reshape{spans_of(baseline.input), spans_of(old_result), wildcard, old_batch};
  Shape target = old_result;
  Shape divisors(target.size(), 1);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (baseline.input[axis] == input[axis]) continue;
    const std::optional<size_t> growing = reshape.result_axis_for(axis);
    if (!growing) return std::nullopt;
    target[*growing] = target[*growing] * input[axis];
    divisors[*growing] = divisors[*growing] * baseline.input[axis];
  }
  for (size_t axis = 0; axis < target.size(); ++axis)
    target[axis] = axis == wildcard ? -1 : floor_div(target[axis], divisors[axis]);
  return target;
}

// Whether each element of the target that has followed the user's change by itself is what `grown` has there.
bool agrees_with_computed_elements(const Shape& grown, const Shape& target, const Shape& old_target) {
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] != old_target[axis] && target[axis] != grown[axis]) return false;
  }
  return true;
}

}  // namespace

std::optional<Baseline::Site> Import::site_before_resizing(Value input, const Shape& target) {
  if (!current_.main || !input.has_rank()) return std::nullopt;
  // A node in a function or an unrolled loop is built several times.
  const std::string& name = model_.source_nodes[*current_.main].name;
  const int visit = visits_[name]++;
  const std::string key = cat(name, "#", visit);
  seen_.sites[key] = {input.shape(), target};
  if (!resizes_) return std::nullopt;

  const auto found = original_().sites.find(key);
  if (found == original_().sites.end()) return std::nullopt;
  Baseline::Site site = found->second;
  const Substitution as_now = [&](const Atom& atom) {
    const auto symbol = symbols_.find(atom.name);
    return symbol == symbols_.end() ? std::nullopt : std::optional(symbol->second);
  };
  for (Size& size : site.input) size = substitute(size, as_now);
  for (Size& size : site.target) size = substitute(size, as_now);
  const bool is_comparable = site.input.size() == input.shape().size() && is_known(site.input);
  return is_comparable && site.input != input.shape() ? std::optional(site) : std::nullopt;
}

std::optional<Shape> Import::shape_before_resizing(Value input) {
  const auto site = site_before_resizing(input, {});
  return site ? std::optional(site->input) : std::nullopt;
}

Shape Import::retarget(Value input, const Shape& target, const std::string& constant) {
  const auto before = site_before_resizing(input, target);
  if (!before || before->target.size() != target.size() || !is_known(target)) return target;
  // A target that has followed the change is computed, and not baked.
  if (target != before->target && reshape_result(input.shape(), target)) return target;
  const std::optional<Shape> old_result = reshape_result(before->input, before->target);
  if (!old_result || std::ranges::contains(before->input, Size(0))) return target;

  const auto minus_one = std::ranges::find(target, Size(-1));
  const auto wildcard = minus_one == target.end() ? std::nullopt : std::optional<size_t>(minus_one - target.begin());
  const std::optional<Shape> grown = grown_target(*before, *old_result, input.shape(), wildcard, old_batch_);
  if (grown == target) return target;
  if (!grown || !agrees_with_computed_elements(*grown, target, before->target) ||
      !reshape_result(input.shape(), *grown)) {
    fail("its target '", constant, "' = ", target, " was made for an input of ", before->input,
         ", and there is no one way to fit it to ", input.shape(), "; export the model with these sizes open");
  }
  report(Severity::Note,
         cat("its target '", constant, "' was ", target, " and is now ", *grown, ", to fit the input ", input.shape()));
  model_.retargeted[*current_.main] = *grown;
  return *grown;
}

// Other constants than targets can swallow a batch too, such as the end of a slice.
void Import::warn_of_unbatched_outputs() {
  const std::vector<Output>& outputs = model_.main().outputs();
  const std::vector<std::optional<Shape>>& before = original_().outputs;
  for (size_t i = 0; i < outputs.size() && i < before.size(); ++i) {
    const Value value = outputs[i].value;
    if (!value.tensor().resized || !before[i] || before[i]->empty() || before[i]->front() != *old_batch_) continue;
    if (value.has_rank() && value.rank() > 0 && value.size(0) == *old_batch_) {
      model_.report(Severity::Warning, {},
                    cat("output '", outputs[i].name, "' is ", value.shape(),
                        ": its first size has not followed the new batch size"));
    }
  }
}

}  // namespace circlet
