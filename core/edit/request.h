// The user's edits. Every name in them is the source's.
#pragma once

#include "ir/constants/array.h"

namespace circlet {

template <class T>
using ByName = std::vector<std::pair<std::string, T>>;

// Element types by the name of an input or output. The name '' stands for all that the type suits.
using EdgeTypes = ByName<std::string>;

// A number or a list as it was typed, or else an array.
struct Numbers {
  std::string text;
  Array array;
};

struct EditOptions {
  // Each is the whole list, in its order. Empty to keep the model's own.
  std::vector<std::string> new_inputs;
  std::vector<std::string> new_outputs;
  ByName<Numbers> freeze;
  ByName<std::string> rename;
  EdgeTypes input_types;
  EdgeTypes output_types;
  // The name '' stands for every picture.
  ByName<Numbers> input_means;
  ByName<Numbers> input_stds;

  bool cuts() const { return !new_inputs.empty() || !new_outputs.empty() || !freeze.empty(); }
  // Whether the inputs and outputs get other names, types or values.
  bool adapts_edges() const {
    return !rename.empty() || !input_types.empty() || !output_types.empty() || !input_means.empty() ||
           !input_stds.empty();
  }
};

}  // namespace circlet
