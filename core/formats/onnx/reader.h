// Reads an ONNX model, lowering each node to Circle's operators as it goes.
#pragma once

#include "formats/import.h"

namespace circlet::onnx {

// Parsed once, and lowered anew for each set of shapes.
struct ModelProto;
std::shared_ptr<const ModelProto> parse(const SourcePtr& source, const DataFileOpener& open_data_file);

// Fills import.model(), and calls import.finish().
void lower(const ModelProto& proto, Import& import);

}  // namespace circlet::onnx
