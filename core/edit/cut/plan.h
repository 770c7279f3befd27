// Which nodes lie between some tensors and some others.
#pragma once

#include "edit/cut/outline.h"

namespace circlet::edits {

// A flag for each tensor of an outline.
using TensorSet = std::vector<bool>;

TensorSet set_of(const Outline& outline, std::span<const TensorId> tensors);
std::vector<std::string> names_of(const Outline& outline, std::span<const TensorId> tensors);

// Throws, with the nearest names, unless exactly one tensor is called so.
TensorId tensor_named(const Outline& outline, const std::string& name);

struct Needs {
  std::vector<bool> nodes;
  TensorSet tensors;
};

// What it takes to compute `outputs`, where the `given` tensors need no computing.
Needs needs_of(const Outline& outline, std::span<const TensorId> outputs, const TensorSet& given);

// `starts`, and all that the `nodes` compute from them. Nothing flows into a `given` tensor.
TensorSet downstream_of(const Outline& outline, const TensorSet& starts, const std::vector<bool>& nodes,
                        const TensorSet& given);

// Throws if the cut needs an input of the source that it does not have, and names the tensors where that comes in.
void require_sources(const Outline& outline, const Cut& cut);

// The options for the larger of the two cuts that avoid the nodes with these results: the one before them, and the one
// after. Empty if neither leaves anything.
std::string cut_that_avoids(const Outline& outline, const std::set<std::string>& results);

}  // namespace circlet::edits
