// Tells a model's format from its content, and names what a file is when it is no model that Circlet reads.
#pragma once

#include "ir/model.h"

namespace circlet {

// Throws with the cause and the remedy.
Format identify(const Source& source);

}  // namespace circlet
