// Inputs for a run, where the user has given only some or none.
#pragma once

#include "ir/model.h"

namespace circlet {

// `given` has an entry for each input of the main graph; the empty ones are filled with seeded random values. Open
// sizes follow the given arrays, and the rest get the first of a few usual sizes that meets the model's conditions.
// Throws if a given array does not fit its input.
std::vector<Array> fill_inputs(const Model& model, std::vector<Array> given, uint64_t seed);

// A condition of the main graph that these inputs break, with their sizes put in.
std::optional<Condition> broken_condition(const Model& model, std::span<const Array> inputs);

// Throws unless the arrays have the inputs' types and shapes, with one size for each symbol.
void check_inputs(const Graph& graph, std::span<const Array> inputs);

// Whether the array could be that input.
bool fits(const Array& array, const Type& type);

}  // namespace circlet
