// Cutting and freezing, which give another parsed file. From there on, that is the source.
//
// A new input has the shape that inference finds for it in the part before the cut. That part is read twice: as it is
// declared, which gives what the new file declares, and at the user's shapes, which gives the shapes to ask of the new
// file. So `--dim height=64` carries over, and a size baked into the part after the cut is still seen to have changed.
#pragma once

#include "api/model_file.h"
#include "edit/request.h"

namespace circlet {

struct CutFile {
  ModelFile file;
  ShapeRequest shapes;  // The user's, in terms of that file's inputs.
};

// `one_outputs` are those of ONE's --change_outputs, split at the commas. That flag keeps every input.
// Without a cut or a frozen input, it gives the file as it is.
CutFile cut_file(const ModelFile& file, const ShapeRequest& shapes, const EditOptions& edits,
                 const std::vector<std::string>& one_outputs = {});

// The part of `file` that computes the inputs of its cut, with the same inputs frozen.
CutFile part_before_cut(const ModelFile& file, const ShapeRequest& shapes, const EditOptions& edits,
                        const std::vector<std::string>& cut_inputs);

}  // namespace circlet
