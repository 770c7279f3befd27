// ONNX to ONNX: the same nodes, with the inferred shapes and the user's edits written in. The rest is copied unread.
#pragma once

#include "formats/write_plan.h"
#include "ir/model.h"

namespace circlet::onnx {

struct ModelProto;

struct Written {
  WritePlan model;
  // All the external data in one file, so that the result does not depend on where the source lies. May be empty.
  WritePlan data;
};

// `proto` is `source` as it was parsed, and perhaps cut. `model` is what was read from that, with the edits of its
// inputs and outputs but before any rewrite.
Written write(const SourcePtr& source, const std::map<std::string, SourcePtr>& data_files, const ModelProto& proto,
              Model& model, const std::string& data_name);

}  // namespace circlet::onnx
