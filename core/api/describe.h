// Making reports of a model.
#pragma once

#include "api/pipeline.h"
#include "api/reports.h"

namespace circlet {

Nullable<std::vector<SizeInfo>> describe_shape(const Type& type);
TensorInfo describe_tensor(const std::string& name, const std::string& dtype, Value value);
Report describe_source(Model& model, bool with_tensors);
ConvertReport describe_conversion(const Product& product, Format format, uint64_t source_bytes);
// Of a model that has been fitted to this target.
TargetReport describe_target(const Product& product, TargetName name);
// The first obstacle for each runtime that reads the format, and would not run the result.
std::vector<RuntimeHint> runtime_hints(const Product& product, Format format);

}  // namespace circlet
