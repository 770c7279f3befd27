#include "api/model_file.h"

#include "formats/circle/file.h"
#include "formats/identify.h"
#include "formats/onnx/proto.h"
#include "formats/onnx/reader.h"

namespace circlet {

ModelFile::ModelFile(SourcePtr source, const DataFileOpener& open_data_file)
    : source_(std::move(source)), format_(identify(*source_)) {
  const DataFileOpener open = [&](const std::string& location) {
    return data_files_[location] = open_data_file ? open_data_file(location) : nullptr;
  };
  if (format_ == Format::Onnx)
    onnx_ = onnx::parse(source_, open);
  else
    circle_ = circle::parse(source_, format_, open);
}

Import ModelFile::start(Model& model, const ShapeRequest& request) const {
  model.format = format_;
  model.interface_changes = changes_;
  model.problems = remarks_;
  return {model, request, [this]() -> const resizing::Baseline& {
            if (!*baseline_) {
              Model original;
              const ShapeRequest as_declared;
              Import import = start(original, as_declared);
              resizing::Baseline baseline;
              import.record_into(baseline);
              build(import);
              *baseline_ = std::move(baseline);
            }
            return baseline_->value();
          }};
}

void ModelFile::build(Import& import) const {
  if (onnx_)
    onnx::lower(*onnx_, import);
  else
    circle::read(*circle_, import);
}

std::unique_ptr<Model> ModelFile::read(const ShapeRequest& request) const {
  auto model = std::make_unique<Model>();
  Import import = start(*model, request);
  build(import);
  if (import.implied_dims().empty() || model->has_errors()) return model;
  ShapeRequest fuller = request;
  fuller.dims.append_range(import.implied_dims());
  return read(fuller);
}

ModelFile::Opened ModelFile::read_open(const ShapeRequest& request) const {
  auto model = std::make_unique<Model>();
  Import import = start(*model, request);
  import.keep_given_sizes_open();
  build(import);
  return {std::move(model), import.given_sizes()};
}

std::vector<std::string> ModelFile::input_names() const {
  std::vector<std::string> names;
  if (onnx_) {
    for (const onnx::ValueInfoProto& input : onnx_->graph.inputs) names.push_back(input.name);
    return names;
  }
  const circle::FileGraph& main = circle_->graphs.front();
  for (const int32_t input : main.inputs) names.push_back(main.tensors[input].declared.name);
  return names;
}

edits::Outline ModelFile::outline() const { return onnx_ ? edits::outline_of(*onnx_) : edits::outline_of(*circle_); }

ModelFile ModelFile::to_be_edited() const {
  ModelFile file = *this;
  file.is_cut_ = true;
  file.baseline_ = std::make_shared<std::optional<resizing::Baseline>>();
  return file;
}

ModelFile ModelFile::with_cut(const edits::Outline& outline, const edits::Cut& cut) const {
  ModelFile file = to_be_edited();
  if (onnx_)
    file.onnx_ = std::make_shared<onnx::ModelProto>(edits::with_cut(*onnx_, outline, cut));
  else
    file.circle_ = std::make_shared<circle::File>(edits::with_cut(*circle_, outline, cut));
  return file;
}

ModelFile ModelFile::with_branches_inlined(const Model& model) const {
  ModelFile file = to_be_edited();
  file.onnx_ = std::make_shared<onnx::ModelProto>(edits::with_branches_inlined(*onnx_, model.decided_branches));
  return file;
}

void ModelFile::add_record(InterfaceChanges changes, std::vector<Problem> remarks) {
  changes_ = std::move(changes);
  remarks_ = std::move(remarks);
}

}  // namespace circlet
