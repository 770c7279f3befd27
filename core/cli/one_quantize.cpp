#include "cli/one_quantize.h"

#include <filesystem>

#include "cli/convert.h"
#include "cli/files.h"
#include "cli/print.h"
#include "cli/quantize_options.h"
#include "formats/circle/writer.h"
#include "one/data_sets.h"
#include "one/hdf5.h"
#include "one/metrics.h"
#include "one/quantized_edits.h"
#include "verify/ports.h"

namespace circlet::cli {
namespace {

using Mode = QuantizeJob::Mode;

// A mode of circle-quantizer, with the keys of one-quantize that its values go to.
struct QuantizerMode {
  std::string name;
  std::vector<std::string> keys;
  std::string placeholder;
  std::string help;
};

const std::vector<QuantizerMode>& quantizer_modes() {
  static const std::vector<std::string> kScheme{"input_model_dtype", "quantized_dtype", "granularity"};
  static const std::vector<QuantizerMode> kModes{
      {"quantize_with_minmax", kScheme, "float32 uint8|int16 layer|channel",
       "Quantize with the ranges that record-minmax has put in the file"},
      {"quantize_dequantize_weights", kScheme, "float32 uint8|int16 layer|channel",
       "Round the filters, and leave them in float"},
      {"quantize_weights", kScheme, "float32 int8 channel", "Quantize the weights alone"},
      {"requantize", {"input_model_dtype", "quantized_dtype"}, "int8 uint8", "Turn an int8 model into a uint8 one"},
      {"force_quantparam", {"tensor_name", "scale", "zero_point"}, "TENSOR SCALE ZERO_POINT", "Set a quantization"},
      {"copy_quantparam", {"src_tensor_name", "dst_tensor_name"}, "FROM TO", "Copy a quantization between tensors"},
      {"fake_quantize", {}, "", "Turn a quantized model into a float one that rounds as it does"}};
  return kModes;
}

constexpr std::string_view kSharedKeys[] = {"input_type", "output_type", "TF-style_maxpool", "save_min_max"};

Parameter parameter_for(const QuantizeKey& key) {
  constexpr const char* kEffects[] = {"", "Has no effect: ", "Not supported: "};
  const std::string help = cat(kEffects[static_cast<size_t>(key.effect)], key.help);
  std::string names = cat("--", key.name);
  if (key.name == "input_data") names.insert(0, "-d,");
  if (key.name == "input_data_format") names.insert(0, "-f,");
  if (key.kind == QuantizeKey::Kind::Switch) return {names, Parameter::Kind::Switch, help};
  return {names, key.kind == QuantizeKey::Kind::Value ? Parameter::Kind::Optional : Parameter::Kind::Repeated, help,
          "VALUE"};
}

std::vector<SampleFile> read_data_set(const std::vector<Value>& inputs, const std::string& path,
                                      const std::string& format) {
  std::error_code error;
  if (format.starts_with("dir") || (format.empty() && std::filesystem::is_directory(path, error))) {
    std::vector<SampleFile> samples;
    for (const std::string& file : files_in_folder(path)) samples.push_back(sample_of_files(inputs, {open_file(file)}));
    return samples;
  }
  const SourcePtr file = open_file(path);
  if (format.ends_with("list")) {
    if (hdf5::has_signature(*file)) fail("it is an HDF5 file, but input_data_format is ", format);
    return listed_samples(inputs, read_text(path), open_file);
  }
  if (format.empty() && is_numpy_file(*file)) return {numpy_sample_file(file)};
  if (!hdf5::has_signature(*file)) fail("it is no HDF5 file. For a list of files, set input_data_format to list");
  return hdf5_samples(inputs, file);
}

// Empty without a path. The model must outlive the result.
std::vector<SampleFile> data_set(const Model& model, const std::string& path, const std::string& format) {
  if (path.empty()) return {};
  try {
    std::vector<SampleFile> samples = read_data_set(model.main().inputs(), path, format);
    if (samples.empty()) fail("it has no samples");
    return samples;
  } catch (const Error& error) {
    fail("cannot use the data in '", path, "': ", error.what());
  }
}

// ONE's list has one type for each input or output, or one for all that are float.
EdgeTypes types_by_name(const Model& model, Side side, const std::vector<std::string>& types) {
  const std::vector<std::string> names = port_names(model, side);
  const std::string_view kind = side == Side::Input ? "input" : "output";
  if (types.size() != 1 && types.size() != names.size())
    fail(kind, "_type has ", types.size(), " types, but the model has ", names.size(), " ", kind, "s");
  EdgeTypes by_name;
  for (size_t i = 0; i < names.size(); ++i) {
    const Value port = side == Side::Input ? model.main().inputs()[i] : model.main().outputs()[i].value;
    if (types.size() > 1 || port.dtype() == DType::FLOAT32) by_name.emplace_back(names[i], types[i % types.size()]);
  }
  return by_name;
}

bool has_recorded_ranges(Model& model) {
  return std::ranges::any_of(model.main().all_tensors(), [](const Tensor& tensor) {
    return !tensor.data && tensor.type().quantization && !tensor.type().quantization->min.empty();
  });
}

OptimizeOptions step_options(const OneStep& step) { return {.level = 0, .flags = step.options.flags}; }

Conversion quantized_by(const OneStep& step, const QuantizeJob& job, const Session& session, Model& model) {
  OptimizeOptions options = step_options(step);
  options.target = TargetName::One;
  options.quantization = {
      .quantize = job.scheme.scheme,
      .granularity = job.scheme.granularity,
      .calibration = {data_set(model, job.input_data, job.data_format), progress_line("Quantizing")},
      .layer_schemes = layer_schemes_for(job, model)};
  if (job.mode == Mode::Quantize) {
    if (job.input_data.empty() && !has_recorded_ranges(model))
      fail("'", step.input, "' has no recorded ranges, and Circlet does not calibrate on random values. Give ",
           "one-quantize real inputs as input_data: an HDF5 file, a list of files or a folder");
    options.edits.input_types = types_by_name(model, Side::Input, job.input_types);
    options.edits.output_types = types_by_name(model, Side::Output, job.output_types);
  }
  return plan_conversion(session, options, step.output);
}

// The edited model is read again, so that it is checked and reported like any other.
Conversion edited_by(const OneStep& step, const QuantizeJob& job, const Session& session, Model& model) {
  const Counts operators_before = operator_counts(model);
  OptimizeOptions options = step_options(step);
  if (job.mode == Mode::Requantize) {
    requantize_to_uint8(model);
    options.target = TargetName::One;
  }
  if (job.mode == Mode::FakeQuantize) fake_quantize(model);
  if (job.mode == Mode::RoundFilters) round_filters(model, job.scheme, layer_schemes_for(job, model));
  for (const auto& [tensor, scale, zero_point] : job.forced) force_quantization(model, tensor, scale, zero_point);
  for (const auto& [from, to] : job.copied) copy_quantization(model, from, to);

  const Session edited(Conversion{.files = {{step.input, circle::write(model, Format::Circle).plan}}});
  Conversion conversion = plan_conversion(edited, options, step.output);
  conversion.report.bytes.before = session.source_bytes();
  conversion.report.operators.before = operators_before;
  return conversion;
}

std::string evaluation_of(const Conversion& conversion, Model& source, const std::vector<SampleFile>& samples,
                          const std::vector<std::string>& keys) {
  if (samples.empty()) return {};
  std::vector<const Metric*> metrics;
  for (const Metric& metric : all_metrics()) {
    if (std::ranges::contains(keys, metric.key)) metrics.push_back(&metric);
  }
  return evaluation_text(source, *Session(conversion).load(), samples, metrics);
}

}  // namespace

std::vector<Parameter> one_quantize_parameters() {
  std::vector<Parameter> parameters;
  for (const QuantizeKey& key : quantize_keys()) parameters.push_back(parameter_for(key));
  return parameters;
}

void apply_quantize_arguments(KeyValues& keys, const Arguments& arguments) {
  for (const QuantizeKey& key : quantize_keys()) {
    const std::string option = cat("--", key.name);
    // The last of a single value counts, and lists add up.
    if (arguments.values.contains(option) && arguments.has(option))
      keys[std::string(key.name)].append_range(arguments.all(option));
  }
}

std::vector<Parameter> circle_quantizer_parameters() {
  std::vector<Parameter> parameters;
  for (const QuantizerMode& mode : quantizer_modes()) {
    parameters.push_back({.names = "--" + mode.name,
                          .kind = mode.keys.empty() ? Parameter::Kind::Switch : Parameter::Kind::Repeated,
                          .help = mode.help,
                          .placeholder = mode.placeholder,
                          .value_count = static_cast<int>(mode.keys.size())});
  }
  parameters.push_back({"--quantize_onnx_fq_model", Parameter::Kind::Switch, "Not supported"});
  parameters.push_back({"--config", Parameter::Kind::Optional, "As one-quantize's --quant_config", "FILE"});
  for (const QuantizeKey& key : quantize_keys()) {
    if (std::ranges::contains(kSharedKeys, key.name)) parameters.push_back(parameter_for(key));
  }
  return parameters;
}

KeyValues circle_quantizer_keys(const Arguments& arguments) {
  if (arguments.has("--quantize_onnx_fq_model"))
    unsupported("--quantize_onnx_fq_model is not supported; `circlet convert MODEL.onnx -o MODEL.circle --target one` ",
                "turns QuantizeLinear and DequantizeLinear into integer layers");
  KeyValues keys;
  std::vector<std::string> names;
  int chosen = 0;
  for (const QuantizerMode& mode : quantizer_modes()) {
    names.push_back("--" + mode.name);
    const std::vector<std::string>& words = arguments.all(names.back());
    if (words.empty()) continue;
    ++chosen;
    keys[mode.name] = {"true"};
    if (mode.keys.empty()) continue;
    if (words.size() % mode.keys.size() != 0) misuse(names.back(), " takes ", mode.placeholder);
    for (size_t i = 0; i < words.size(); ++i) keys[mode.keys[i % mode.keys.size()]].push_back(words[i]);
  }
  if (chosen != 1) misuse("circle-quantizer needs exactly one of ", join(names));
  if (arguments.has("--config")) keys["quant_config"] = {arguments.get("--config")};
  for (const std::string_view key : kSharedKeys) {
    if (arguments.has(cat("--", key))) keys[std::string(key)] = arguments.all(cat("--", key));
  }
  return keys;
}

QuantizeJob checked_job(const OneStep& step) {
  const auto config = step.quantize_keys.find("quant_config");
  const bool has_config = config != step.quantize_keys.end();
  const QuantizeJob job =
      quantize_job(step.quantize_keys, has_config ? std::optional(read_text(config->second.back())) : std::nullopt);
  for (const std::string& path : {job.input_data, job.test_data}) {
    std::error_code error;
    if (!path.empty() && !std::filesystem::exists(path, error)) fail("the data '", path, "' does not exist");
  }
  return job;
}

void run_job(const OneStep& step, const QuantizeJob& job) {
  const Session session = open_model(step.input);
  const std::unique_ptr<Model> model = session.load();
  const std::vector<SampleFile> test_samples = data_set(*model, job.test_data, job.data_format);
  const bool quantizes = job.mode == Mode::Quantize || job.mode == Mode::QuantizeWeights;
  const Conversion conversion =
      quantizes ? quantized_by(step, job, session, *model) : edited_by(step, job, session, *model);
  const std::string evaluation = evaluation_of(conversion, *model, test_samples, job.metrics);
  write_files(conversion.files);
  print_conversion(conversion.report, step.output, "circlet convert --target");
  print(evaluation);
}

}  // namespace circlet::cli
