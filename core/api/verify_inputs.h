// The inputs of a verification, in the source's form, whatever the edits have made of them.
//
// A new input gets what the part before the cut computes for it, so the result is held against the original's own
// tensors, and not on noise that could be a bad index or a negative variance.
#pragma once

#include "api/trials.h"

namespace circlet {

class VerifyInputs {
 public:
  // `source` is the cut of `whole`, and `changes` lead from it to the result. `given` may name the inputs of either,
  // and a picture may come as the result's own bytes.
  VerifyInputs(const ModelFile& whole, CutFile source, const ShapeRequest& shapes, const EditOptions& edits,
               const InterfaceChanges& changes, NamedArrays given);

  Trial trial(uint64_t seed) const;
  // Other values for the same model.
  std::vector<Array> values(const Model& model, uint64_t seed) const;

  // The inputs for which the user has given nothing.
  std::vector<std::string> random_ones(const Model& model) const;
  const std::vector<std::string>& assumptions() const { return assumptions_; }

 private:
  void take_in_source_form(const Model& declared);
  void find_head(const ModelFile& whole, const ShapeRequest& shapes, const EditOptions& edits, const Model& declared);
  NamedArrays arrays(uint64_t seed) const;
  void spread_random_bytes(const Model& model, const NamedArrays& arrays, std::vector<Array>& inputs) const;

  CutFile source_;
  std::optional<CutFile> head_;
  InterfaceChanges changes_;
  NamedArrays given_;
  std::vector<std::string> head_inputs_;
  std::vector<std::string> assumptions_;
};

}  // namespace circlet
