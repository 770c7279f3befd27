// Choosing the inputs of a run, and loading the model at their sizes.
#pragma once

#include "api/cut_file.h"
#include "formats/numpy/files.h"
#include "run/trial.h"

namespace circlet {

// The given arrays, and seeded random values for the other inputs. The name '' stands for the only input.
std::vector<Array> inputs_for(const Model& model, const NamedArrays& given, uint64_t seed);
// The names of the inputs that get random values.
std::vector<std::string> inputs_not_among(const Model& model, const NamedArrays& given);
NamedArrays named_ports(const Model& model, Side side, std::span<const Array> arrays);
bool has_array_for(const NamedArrays& given, const std::string& input);

// The source, at the sizes of its inputs.
Trial source_trial(const CutFile& source, const NamedArrays& given, uint64_t seed);
// The model after the rewrites, with the sizes that the request leaves open still open.
Trial converted_trial(std::shared_ptr<Model> model, const NamedArrays& given, uint64_t seed);

void require_at_least(std::string_view key, double value, double least);

}  // namespace circlet
