#include "api/flags.h"
#include "cli/command.h"
#include "cli/print.h"

namespace circlet::cli {
namespace {

int print_passes(const Arguments& arguments) {
  if (arguments.has("--json")) {
    print_json(list_passes());
    return 0;
  }
  std::vector<std::vector<std::string>> rows;
  for (const PassInfo& pass : list_passes()) {
    rows.push_back({cat("--", pass.name, pass.takes_value ? "=VALUE" : ""), pass.level ? cat("-O", *pass.level) : "",
                    cat(pass.description, pass.changes_results ? " (changes the results)" : "")});
  }
  print(table(rows));
  return 0;
}

const Registration kPasses({
    .name = "passes",
    .summary = "List the rewrite rules, and the lowest level that includes each",
    .parameters = {{"--json", Parameter::Kind::Switch, "Print the list as JSON"}},
    .run = print_passes,
});

}  // namespace
}  // namespace circlet::cli
