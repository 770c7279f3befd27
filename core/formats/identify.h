// Tells a model's format from its content, and names what a file is when it is no model that Circlet reads.
#pragma once

#include "ir/model.h"

namespace circlet {

// Throws with the cause and the remedy.
Format identify(const Source& source);

// What a data file is, if it only stands in for the weights: "is a web page".
std::optional<std::string> diagnose_data_file(const Source& source);

}  // namespace circlet
