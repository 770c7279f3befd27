// LiteRT's signature runners, and the tools built on them, reach a graph only through a signature.
#pragma once

#include "ir/model.h"

namespace circlet::circle {

// The model's own signatures. A TFLite file without any gets `serving_default`, for the main graph. A Circle file does
// not, since ONE drops signatures and onert ignores their names.
std::vector<Signature> signatures_to_write(Model& model, Format format);

}  // namespace circlet::circle
