// Circle files made from the text form.
#pragma once

#include "api/model_file.h"
#include "formats/circle/writer.h"
#include "harness.h"

namespace circlet {

inline SourcePtr file_of(Model& model, Format format = Format::Circle) {
  return memory_source("test.circle", circle::write(model, format).plan.bytes());
}

inline SourcePtr file_of(std::string_view text) { return file_of(*parse_model(text)); }

inline std::unique_ptr<Model> read_back(const SourcePtr& file, const ShapeRequest& request = {}) {
  return ModelFile(file, {}).read(request);
}

inline ShapeRequest input_shape(std::string_view shape) { return {.input_shapes = {{"", parse_shape(shape)}}}; }

inline std::string output_shape(const Model& model) { return to_text(model.main().outputs()[0].value.shape()); }

}  // namespace circlet
