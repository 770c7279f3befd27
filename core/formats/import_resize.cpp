// Resizing a model that was exported with fixed sizes, whose RESHAPE targets have those sizes baked in.
//
// At the file's own shapes, each axis of a RESHAPE's input covers a stretch of the running product of the sizes, and
// so does each axis of its result. An input axis that has since changed belongs to the result axis that covers the
// same stretch. Where no single one does, there is no one sensible reading, and it is an error.
#include <algorithm>

#include "builder/movement.h"
#include "formats/import.h"

namespace circlet {
namespace {

// The products before each axis and after the last. Open sizes stand in as a number with many divisors.
Dims running_products(const Shape& shape) {
  Dims products{1};
  for (const Size& size : shape) {
    const Size next = substitute(size, [](const Atom&) { return Size(960); }) * products.back();
    products.push_back(next.is_constant() ? next.value() : INT64_MAX);
  }
  return products;
}

struct Stretches {
  Dims input, result;
  std::optional<size_t> solved;      // The result axis of the -1.
  std::optional<int64_t> old_batch;  // Set if the change can only have come from the batch.

  // The result axis that takes up a change of this input axis.
  std::optional<size_t> partner(size_t axis) const {
    const int64_t first = input[axis];
    const int64_t last = input[axis + 1];
    std::vector<size_t> ones;
    std::vector<size_t> overlapping;
    for (size_t other = 0; other + 1 < result.size(); ++other) {
      if (result[other] == result[other + 1]) {
        if (result[other] >= first && result[other] <= last) ones.push_back(other);
      } else if (result[other + 1] > first && (result[other] < last || result[other] == first)) {
        overlapping.push_back(other);
      }
    }
    const bool takes_solved =
        solved && (std::ranges::contains(overlapping, *solved) || std::ranges::contains(ones, *solved));
    if (axis == 0 && result.size() > 1 && (first == last ? result[1] == 1 : old_batch == result[1])) return 0;
    if (first == last && ones.size() == 1) return ones[0];
    if (takes_solved) return solved;
    if (overlapping.size() == 1 && (ones.empty() || (first != last && old_batch != 1))) return overlapping[0];
    return std::nullopt;
  }
};

std::optional<Shape> resolved(const Shape& input, const Shape& target) {
  try {
    Conditions conditions;
    const Shape shape = resolve_reshape(input, target, false, conditions);
    return shape;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Baseline::Site> Import::original_site(Value input, const Shape& target) {
  if (!current_ || !input.has_rank()) return std::nullopt;
  const std::string& name = model_.source_nodes[*current_].name;
  const std::string key = cat(name, "#", visits_[name]++);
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
  if (site.input == input.shape() || site.input.size() != input.shape().size() || !is_known(site.input))
    return std::nullopt;
  return site;
}

std::optional<Shape> Import::shape_before_resizing(Value input) {
  const auto site = original_site(input, {});
  return site ? std::optional(site->input) : std::nullopt;
}

Shape Import::retarget(Value input, const Shape& target, const std::string& constant) {
  const auto site = original_site(input, target);
  if (!site || site->target.size() != target.size() || !is_known(target)) return target;
  // A target that has followed the change is computed, and not baked.
  if (target != site->target && resolved(input.shape(), target)) return target;
  std::optional<Shape> result = resolved(site->input, site->target);
  if (!result || std::ranges::contains(site->input, Size(0))) return target;

  Stretches stretches{running_products(site->input), running_products(*result), {}, old_batch_};
  if (const auto solved = std::ranges::find(target, Size(-1)); solved != target.end())
    stretches.solved = solved - target.begin();
  const auto refuse = [&] {
    fail("its target '", constant, "' = ", target, " was made for an input of ", site->input,
         ", and there is no one way to fit it to ", input.shape(), "; export the model with these sizes open");
  };
  Shape divisors(target.size(), 1);
  for (size_t axis = 0; axis < site->input.size(); ++axis) {
    if (site->input[axis] == input.shape()[axis]) continue;
    const std::optional<size_t> partner = stretches.partner(axis);
    if (!partner) refuse();
    (*result)[*partner] = (*result)[*partner] * input.shape()[axis];
    divisors[*partner] = divisors[*partner] * site->input[axis];
  }
  for (size_t axis = 0; axis < target.size(); ++axis) {
    (*result)[axis] = axis == stretches.solved ? -1 : floor_div((*result)[axis], divisors[axis]);
    if (target[axis] != site->target[axis] && target[axis] != (*result)[axis]) refuse();
  }
  if (*result == target) return target;
  if (!resolved(input.shape(), *result)) refuse();
  report(Severity::Note, cat("its target '", constant, "' was ", target, " and is now ", *result, ", to fit the input ",
                             input.shape()));
  return model_.retargeted[*current_] = *result;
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
