#include "formats/circle/signatures.h"

namespace circlet::circle {
namespace {

// A signature's names are keys, while tensors' names may repeat or be empty: "x", "x", "" become x, x_1, input_2.
std::vector<std::pair<std::string, size_t>> signature_ports(std::vector<std::string> names, std::string_view side) {
  // Runtimes read the names as C strings.
  for (std::string& name : names) name.resize(std::min(name.size(), name.find('\0')));
  const std::set<std::string> own_names(names.begin(), names.end());
  std::set<std::string> taken{""};
  std::vector<std::pair<std::string, size_t>> ports;
  for (size_t position = 0; position < names.size(); ++position) {
    std::string key = names[position];
    if (taken.contains(key)) {
      key = cat(key.empty() ? side : key, "_", position);
      while (own_names.contains(key) || taken.contains(key)) key += "_";
    }
    taken.insert(key);
    ports.emplace_back(std::move(key), position);
  }
  return ports;
}

}  // namespace

std::vector<Signature> signatures_to_write(Model& model, Format format) {
  if (format != Format::Tflite || !model.signatures.empty()) return model.signatures;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  for (const Value input : model.main().inputs()) inputs.push_back(input.name());
  for (const Output& output : model.main().outputs()) outputs.push_back(output.name);
  return {{.key = "serving_default",
           .graph = &model.main(),
           .inputs = signature_ports(std::move(inputs), "input"),
           .outputs = signature_ports(std::move(outputs), "output")}};
}

}  // namespace circlet::circle
