// A parsed model of any format, from which a graph is built for each set of shapes. Copies share the parse.
#pragma once

#include "edit/cut/outline.h"

namespace circlet {

class ModelFile {
 public:
  ModelFile(SourcePtr source, const DataFileOpener& open_data_file);

  Format format() const { return format_; }
  const SourcePtr& source() const { return source_; }
  // By location; null for one that is missing.
  const std::map<std::string, SourcePtr>& data_files() const { return data_files_; }
  // Null for the other formats.
  const onnx::ModelProto* onnx() const { return onnx_.get(); }

  // Problems with nodes and shapes are recorded in the model. A broken file is thrown.
  std::unique_ptr<Model> read(const ShapeRequest& request) const;

  // The model with the user's sizes left as symbols, and those sizes.
  struct Opened {
    std::unique_ptr<Model> model;
    std::map<std::string, GivenSize> given;
  };
  Opened read_open(const ShapeRequest& request) const;

  std::vector<std::string> input_names() const;
  edits::Outline outline() const;
  ModelFile with_cut(const edits::Outline& outline, const edits::Cut& cut) const;
  // For ONNX alone. `model` is this file as it was read.
  ModelFile with_branches_inlined(const Model& model) const;
  // Whether its bytes hold more than its parse does.
  bool is_cut() const { return is_cut_; }
  // What each model that is read from it is told of how it came about.
  void add_record(InterfaceChanges changes, std::vector<Problem> remarks);

 private:
  ModelFile to_be_edited() const;
  Import start(Model& model, const ShapeRequest& request) const;
  void build(Import& import) const;

  SourcePtr source_;
  Format format_;
  std::map<std::string, SourcePtr> data_files_;
  std::shared_ptr<const onnx::ModelProto> onnx_;
  std::shared_ptr<const circle::File> circle_;
  bool is_cut_ = false;
  InterfaceChanges changes_;
  std::vector<Problem> remarks_;
  // Read on first use.
  std::shared_ptr<std::optional<resizing::Baseline>> baseline_ = std::make_shared<std::optional<resizing::Baseline>>();
};

}  // namespace circlet
