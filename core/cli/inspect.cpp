#include <nlohmann/json.hpp>

#include "cli/files.h"
#include "cli/print.h"
#include "cli/shared_options.h"

namespace circlet::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string operators_text(const Json& counts) {
  std::vector<std::pair<int64_t, std::string>> ranked;
  int64_t total = 0;
  for (const auto& [name, count] : counts.items()) {
    ranked.emplace_back(-count.get<int64_t>(), name);
    total += count.get<int64_t>();
  }
  std::ranges::sort(ranked);
  constexpr size_t kColumns = 4;
  Rows rows((ranked.size() + kColumns - 1) / kColumns);
  for (size_t i = 0; i < ranked.size(); ++i)
    rows[i % rows.size()].push_back(cat(ranked[i].second, " ", grouped(-ranked[i].first), " "));
  return cat("Operators (", grouped(total), ")\n", table(rows));
}

std::string multiply_adds_text(const Json& count) {
  constexpr size_t kLongestFormula = 60;
  if (count.is_number()) return grouped(count.get<int64_t>());
  return count.is_string() && count.get<std::string>().size() <= kLongestFormula ? count.get<std::string>()
                                                                                 : "known once the shapes are fixed";
}

std::string summary(const Json& report) {
  std::string text = cat("Inputs\n", tensor_table(report["inputs"]), "Outputs\n", tensor_table(report["outputs"]));
  Rows conditions;
  for (const Json& condition : report["conditions"])
    conditions.push_back({condition["holds"].get<std::string>(), "for " + condition["node"].get<std::string>()});
  if (!conditions.empty()) text += "Conditions\n" + table(conditions);
  text += operators_text(report["operators"]);
  Rows totals{{"Format", report["format"].get<std::string>()},
              {"Parameters", grouped(report["parameters"].get<int64_t>())},
              {"Multiply-adds", multiply_adds_text(report["multiplyAdds"])}};
  const Json& files = report["dataFiles"];
  const auto absent = std::ranges::count_if(
      files, [](const Json& file) { return file["size"].is_null() || file["size"] < file["needed"]; });
  if (!files.empty())
    totals.push_back(
        {"Data files",
         cat(files.size(),
             absent > 0 ? cat(" (", absent, " missing or short; only converting and running need them)") : "")});
  text += "Model\n" + table(totals);
  return report["tensors"].empty() ? text : cat(text, "Tensors\n", tensor_table(report["tensors"]));
}

int inspect(const Arguments& arguments) {
  Json request = request_of(arguments);
  request["tensors"] = arguments.has("--json") || arguments.has("--tensors");
  const Json report = open_model(arguments.get("MODEL")).inspect(request);
  Json errors = Json::array();
  std::ranges::copy_if(report["problems"], std::back_inserter(errors),
                       [](const Json& problem) { return problem["severity"] == "error"; });
  if (arguments.has("--json")) {
    print_json(report);
    return print_problems(errors) ? 1 : 0;
  }
  if (errors.empty() || arguments.has("--tensors")) print(summary(report));
  return print_problems(report["problems"]) ? 1 : 0;
}

const Registration kInspect({
    .name = "inspect",
    .summary = "Show a model's shapes, and which input sizes it accepts",
    .parameters = model_parameters({{"--tensors", Parameter::Kind::Switch, "List every tensor"},
                                    {"--json", Parameter::Kind::Switch, "Print the whole report as JSON"}}),
    .run = inspect,
});

}  // namespace
}  // namespace circlet::cli
