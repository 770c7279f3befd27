// What stands in the way of converting or running a model, said all at once.
#pragma once

#include "api/model_file.h"
#include "targets/survey.h"

namespace circlet {

// Each throws an Error that lists every case of its kind.
void require_no_errors(const Model& model);
void require_data_files(const Model& model);
// Nodes that could not be lowered, by operator, with a count, an example and the reason. Dead ones do not count.
// This and the next offer a cut of `file` that avoids the nodes.
void require_lowered(Model& model, const ModelFile& file);
// Those with the same reason share a line.
void require_no_obstacles(const Model& model, const ModelFile& file, const Target& target,
                          const targets::Survey& survey);

// "Conv '/conv1/Conv': ..."
std::string problem_text(const Model& model, const Problem& problem);

}  // namespace circlet
