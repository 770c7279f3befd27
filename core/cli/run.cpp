#include "cli/run.h"

#include <sys/stat.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/files.h"
#include "cli/print.h"
#include "cli/shared_options.h"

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

Json summary(const NamedArray& tensor) {
  const Array& array = tensor.array;
  Json entry{{"name", tensor.name}, {"dtype", to_text(array.dtype())}, {"shape", array.dims()}};
  if (const std::optional<std::pair<double, double>> range = finite_range(array))
    entry["range"] = {range->first, range->second};
  return entry;
}

Json summaries(const NamedArrays& tensors) {
  Json list = Json::array();
  for (const NamedArray& tensor : tensors) list.push_back(summary(tensor));
  return list;
}

std::string milliseconds_text(const Json& milliseconds) {
  return cat(std::round(milliseconds.get<double>() * 100) / 100, " ms");
}

std::string summary_table(const Json& tensors) {
  std::vector<std::vector<std::string>> rows;
  for (const Json& tensor : tensors) {
    const std::string range = tensor.contains("range")
                                  ? cat(tensor["range"][0].get<float>(), " to ", tensor["range"][1].get<float>())
                                  : "no finite values";
    rows.push_back({tensor["name"].get<std::string>(), tensor["dtype"].get<std::string>(), shape_text(tensor["shape"]),
                    range, tensor.value("file", "")});
  }
  return table(rows);
}

void print_run(const Json& report) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, time] : report["operators"].items()) {
    rows.push_back({name, grouped(time["count"].get<int64_t>()), milliseconds_text(time["milliseconds"])});
  }
  print(cat("Inputs\n", summary_table(report["inputs"]), "Outputs\n", summary_table(report["outputs"]), "Ran in ",
            milliseconds_text(report["milliseconds"]), "\n", table(rows)));
}

void save(const NamedArrays& tensors, const std::string& folder, Json& entries) {
  std::vector<OutputFile> files;
  std::set<std::string> taken;
  for (const auto& [name, array] : tensors) {
    OutputFile& file = files.emplace_back(cat(folder, folder.ends_with('/') ? "" : "/", file_name_for(name, taken)));
    file.plan.append(npy_header(array));
    file.plan.append(array);
    entries[files.size() - 1]["file"] = file.name;
  }
  make_folders(folder);
  write_files(files);
}

int run(const Arguments& arguments) {
  Json request = request_of(arguments);
  for (const char* key : {"seed", "repeat"}) add_number(request, arguments, key);
  const bool rewrites = arguments.has("-O") || arguments.has("--io-layout") || !arguments.rule_flags.empty();
  request["stage"] = rewrites ? "converted" : "source";
  request["keep"] = arguments.all("--keep");
  if (arguments.has("--output-dir") && arguments.get("--output-dir").empty()) misuse("--output-dir takes a folder");
  const NamedArrays given = given_inputs(arguments);
  RunResult result = run_model(open_model(arguments.get("MODEL")), request, given);
  for (const std::string& name : arguments.all("--keep")) {
    if (!std::ranges::contains(result.kept, name, &NamedArray::name))
      fail("no node computes a tensor called '", name, "'", rewrites ? " after the rewrites" : "");
  }
  result.outputs.append_range(result.kept);

  Json report{{"inputs", summaries(result.inputs)},
              {"outputs", summaries(result.outputs)},
              {"milliseconds", result.seconds * 1000},
              {"operators", Json::object()}};
  for (const OperatorTime& time : result.operators)
    report["operators"][time.name] = {{"count", time.count}, {"milliseconds", time.seconds * 1000}};
  if (arguments.has("--output-dir")) save(result.outputs, arguments.get("--output-dir"), report["outputs"]);
  if (arguments.has("--json"))
    print_json(report);
  else
    print_run(report);
  return 0;
}

const Registration kRun({
    .name = "run",
    .summary = "Run a model as it is, or after the rewrites that -O and the rule flags ask for",
    .parameters = model_parameters(with_rewrite_parameters(with_input_parameters({
        {"--output-dir", Kind::Optional, "Write each output there as NAME.npy", "DIR"},
        {"--keep", Kind::Repeated, "An inner tensor to show and write as well", "NAME"},
        {"--repeat", Kind::Optional, "Run that often, and report the times of the fastest run", "COUNT"},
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

NamedArrays given_inputs(const Arguments& arguments) {
  NamedArrays given;
  for (const std::string& word : arguments.all("--input")) {
    const auto [name, path] = split_assignment(word);
    const Bytes bytes = read_file(path);
    try {
      given.append_range(read_numpy_file(name, bytes));
    } catch (const Error& error) {
      fail("cannot read '", path, "': ", error.what());
    }
  }
  return given;
}

void add_number(Json& request, const Arguments& arguments, const std::string& key) {
  if (!arguments.has("--" + key)) return;
  const std::string word = arguments.get("--" + key);
  request[key] = Json::parse(word, nullptr, false);
  if (!request[key].is_number()) misuse("--", key, " takes a number, not '", word, "'");
}

}  // namespace circlet::cli
