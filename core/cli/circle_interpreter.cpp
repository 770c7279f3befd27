// ONE's circle-interpreter: inputs and outputs are files of bare tensor bytes, numbered from 0.

#include "cli/command.h"
#include "cli/files.h"
#include "run/executor.h"

namespace circlet::cli {
namespace {

// One open size follows from the file's length.
Array raw_input(Value input, const std::string& path) {
  const SourcePtr file = open_file(path);
  Dims dims;
  std::vector<size_t> open_axes;
  for (const Size& size : input.shape()) {
    if (!size.is_constant()) open_axes.push_back(dims.size());
    dims.push_back(size.is_constant() ? size.value() : 1);
  }
  const uint64_t unit = packed_bytes(input.dtype(), element_count(dims));
  if (open_axes.size() == 1 && unit > 0)
    dims[open_axes[0]] = static_cast<int64_t>(std::max<uint64_t>(file->size() / unit, 1));
  if (const uint64_t needed = packed_bytes(input.dtype(), element_count(dims)); file->size() != needed) {
    fail("'", path, "' has ", file->size(), " bytes, but input '", input.name(), "' is ", input.type(), " and takes ",
         needed);
  }
  return Constant(input.dtype(), dims, SourceRange{file, 0, file->size()}).load();
}

int interpret(const Arguments& arguments) {
  const Session session = open_model(arguments.get("MODEL"));
  const std::unique_ptr<Model> model = session.load();
  std::vector<Array> inputs;
  for (const Value input : model->main().inputs())
    inputs.push_back(raw_input(input, cat(arguments.get("IN_PREFIX"), inputs.size())));
  std::vector<OutputFile> files;
  for (const Array& output : run(*model, inputs)) {
    files.emplace_back(cat(arguments.get("OUT_PREFIX"), files.size())).plan.append(output);
  }
  write_files(files);
  return 0;
}

const Registration kInterpreter({
    .name = "circle-interpreter",
    .summary = "Run a model on files of bare tensor bytes, as ONE's tool of that name does",
    .parameters = {{"MODEL", Parameter::Kind::Required, "An ONNX, TFLite or Circle file"},
                   {"IN_PREFIX", Parameter::Kind::Required, "Input n is read from IN_PREFIXn"},
                   {"OUT_PREFIX", Parameter::Kind::Required, "Output n is written to OUT_PREFIXn"}},
    .run = interpret,
    .is_compatibility = true,
});

}  // namespace
}  // namespace circlet::cli
