#include "cli/run.h"

#include <sys/stat.h>

#include <charconv>
#include <cmath>
#include <set>

#include "cli/files.h"
#include "cli/print.h"
#include "cli/shared_options.h"
#include "kernels/parallel.h"
#include "verify/compare.h"

namespace circlet::cli {
namespace {

using Kind = Parameter::Kind;

// A tensor's name may hold anything, and two may differ only in what a file's name cannot.
std::string file_name_for(const std::string& tensor, std::set<std::string>& taken) {
  constexpr size_t kLongestName = 200;
  std::string stem = tensor.empty() ? "output" : tensor.substr(0, kLongestName);
  for (char& letter : stem) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-' && letter != '.') letter = '_';
  }
  if (stem[0] == '.' || stem[0] == '-') stem[0] = '_';
  std::string name = stem;
  for (int copy = 2; !taken.insert(lower_case(name)).second; ++copy) name = cat(stem, "_", copy);
  return name + ".npy";
}

void make_folders(const std::string& path) {
  // A failure shows, with its reason, when a file is written there.
  for (size_t end = 0; end != std::string::npos;) mkdir(path.substr(0, end = path.find('/', end + 1)).c_str(), 0777);
}

std::vector<ArraySummary> summaries(const NamedArrays& tensors) {
  std::vector<ArraySummary> list;
  for (const auto& [name, array] : tensors) {
    list.push_back({.name = name, .dtype = to_text(array.dtype()), .shape = array.dims()});
    if (const auto range = finite_range(array)) list.back().range = {range->first, range->second};
  }
  return list;
}

std::string milliseconds_text(double milliseconds) { return cat(std::round(milliseconds * 100) / 100, " ms"); }

std::string summary_table(const std::vector<ArraySummary>& tensors) {
  std::vector<std::vector<std::string>> rows;
  for (const ArraySummary& tensor : tensors) {
    const std::string range =
        tensor.range ? cat(static_cast<float>(tensor.range->front()), " to ", static_cast<float>(tensor.range->back()))
                     : "no finite values";
    rows.push_back({tensor.name, tensor.dtype, to_text(tensor.shape), range, tensor.file.value_or("")});
  }
  return table(rows);
}

void print_run(const RunSummary& report) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, time] : report.operators)
    rows.push_back({name, grouped(time.count), milliseconds_text(time.milliseconds)});
  print(cat("Inputs\n", summary_table(report.inputs), "Outputs\n", summary_table(report.outputs), "Ran in ",
            milliseconds_text(report.milliseconds), "\n", table(rows)));
}

void save(const NamedArrays& tensors, const std::string& folder, std::vector<ArraySummary>& entries) {
  std::vector<OutputFile> files;
  std::set<std::string> taken;
  for (const auto& [name, array] : tensors) {
    OutputFile& file = files.emplace_back(cat(folder, folder.ends_with('/') ? "" : "/", file_name_for(name, taken)));
    file.plan.append(npy_header(array));
    file.plan.append(array);
    entries[files.size() - 1].file = file.name;
  }
  make_folders(folder);
  write_files(files);
}

int run(const Arguments& arguments) {
  const OptimizeOptions options = options_of(arguments);
  const bool rewrites = options.level || options.io_layout || options.target || options.quantization.quantize ||
                        options.edits.adapts_edges() || !options.flags.empty();
  const RunOptions request{.options = options,
                           .seed = whole_number_given(arguments, "--seed").value_or(0),
                           .stage = rewrites ? ModelStage::Converted : ModelStage::Source,
                           .keep = arguments.all("--keep"),
                           .repeat = whole_number_given(arguments, "--repeat").value_or(1)};
  if (arguments.has("--output-dir") && arguments.get("--output-dir").empty()) misuse("--output-dir takes a folder");
  const int64_t threads = whole_number_given(arguments, "--threads").value_or(thread_count());
  if (threads < 1) misuse("--threads is ", threads, "; it must be at least 1");
  const ThreadLimit limit(threads);
  const Session session = open_model(arguments.get("MODEL"));
  RunResult result = session.run(request, arrays_given(arguments, "--input", session.input_filter(options.edits)));
  for (const std::string& name : request.keep) {
    if (!std::ranges::contains(result.kept, name, &NamedArray::name))
      fail("no node computes a tensor called '", name, "'", rewrites ? " after the rewrites" : "");
  }
  result.outputs.append_range(result.kept);

  RunSummary report{summaries(result.inputs), summaries(result.outputs), result.milliseconds, result.operators};
  if (arguments.has("--output-dir")) save(result.outputs, arguments.get("--output-dir"), report.outputs);
  if (arguments.has("--json"))
    print_json(report);
  else
    print_run(report);
  return 0;
}

const Registration kRun({
    .name = "run",
    .summary = "Run a model as it is, or after the rewrites that -O, --target, --quantize and the rule flags ask for",
    .parameters = model_parameters(with_rewrite_parameters(with_input_parameters({
        {"--output-dir", Kind::Optional, "Write each output there as NAME.npy", "DIR"},
        {"--keep", Kind::Repeated, "An inner tensor to show and write as well", "NAME"},
        {"--repeat", Kind::Optional, "Run that often, and report the times of the fastest run", "COUNT"},
        {"--threads", Kind::Optional, "The most cores to use; the default is all", "COUNT"},
        {"--json", Kind::Switch, "Print the report as JSON"},
    }))),
    .run = run,
    .takes_rule_flags = true,
});

}  // namespace

std::vector<Parameter> with_input_parameters(std::vector<Parameter> own) {
  own.insert(own.end(), {{"--input", Kind::Repeated,
                          "An input's values, as in x=x.npy, or a .npz file of named inputs. NAME= may be left out if "
                          "there is one input. Other inputs get random values",
                          "NAME=FILE"},
                         {"--seed", Kind::Optional, "Seeds the random values; the default is 0", "NUMBER"}});
  return own;
}

NamedArrays arrays_in_file(const std::string& name, const std::string& path, const NameFilter& is_wanted) {
  const Bytes bytes = read_file(path);
  try {
    return read_numpy_file(name, bytes, is_wanted);
  } catch (const Error& error) {
    fail("cannot read '", path, "': ", error.what());
  }
}

NamedArrays arrays_given(const Arguments& arguments, const std::string& option, const NameFilter& is_wanted) {
  NamedArrays given;
  for (const std::string& word : arguments.all(option)) {
    const auto [name, path] = split_assignment(word);
    given.append_range(arrays_in_file(name, path, is_wanted));
  }
  return given;
}

std::optional<double> number_given(const Arguments& arguments, const std::string& option) {
  if (!arguments.has(option)) return std::nullopt;
  const std::string word(trimmed(arguments.get(option)));
  char* end = nullptr;
  const double number = std::strtod(word.c_str(), &end);
  if (word.empty() || *end != '\0' || !std::isfinite(number)) misuse(option, " takes a number, not '", word, "'");
  return number;
}

std::optional<int64_t> whole_number_given(const Arguments& arguments, const std::string& option) {
  if (!arguments.has(option)) return std::nullopt;
  const std::string word(trimmed(arguments.get(option)));
  int64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || *end != '\0') misuse(option, " takes a whole number, not '", word, "'");
  return number;
}

}  // namespace circlet::cli
