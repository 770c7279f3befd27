// ONNX to ONNX: the same file with the inferred shapes written in. Whatever is not a shape is copied unread.
#pragma once

#include "formats/write_plan.h"
#include "ir/model.h"

namespace circlet::onnx {

struct Written {
  WritePlan model;
  // All the external data in one file, so that the result does not depend on where the source lies. May be empty.
  WritePlan data;
};

// `model` is `source` as it was read, before any rewrite.
Written write_with_shapes(const SourcePtr& source, const std::map<std::string, SourcePtr>& data_files,
                          const Model& model, const std::string& data_name);

}  // namespace circlet::onnx
