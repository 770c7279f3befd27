// The files under cases/ hold graphs as text, before and after:
//
//   == --flag --flag    Each of the flags must fire, unless the graph is to stay as it is.
//   the graph
//   =>
//   the result, or the word "unchanged"
//
// Both are run and their values compared. CIRCLET_UPDATE=1 writes the results anew, but never an "unchanged".
#include <fstream>

#include "formats/circle/writer.h"
#include "passes/compare.h"

namespace circlet {
namespace {

const std::vector<std::string> kFiles{"activations", "arithmetic", "convolution", "folding",      "layout",
                                      "matmul",      "movement",   "norms",       "quantization", "scale_shift"};

struct Case {
  std::string header, graph, result;

  bool is_unchanged() const { return trimmed(result) == "unchanged"; }
  std::vector<std::string> flags() const {
    const std::vector<std::string_view> words = split_text(header, ' ');
    return {words.begin() + 1, words.end()};
  }
};

std::string path_of(const std::string& file) { return "tests/core/passes/cases/" + file + ".txt"; }

std::vector<Case> cases_in(const std::string& file) {
  const std::string text = repository_file(path_of(file));
  std::vector<Case> cases;
  bool in_result = false;
  for (const std::string_view line : split_text(text, '\n')) {
    if (line.starts_with("== ")) {
      cases.push_back({std::string(line), {}, {}});
      in_result = false;
    } else if (line == "=>") {
      in_result = true;
    } else if (!line.empty()) {
      (in_result ? cases.back().result : cases.back().graph) += cat(line, '\n');
    }
  }
  return cases;
}

bool changes_results(const std::vector<std::string>& flags) {
  return std::ranges::any_of(list_passes(), [&](const PassInfo& pass) {
    return pass.changes_results && std::ranges::contains(flags, cat("--", pass.name));
  });
}

// `npm run fuzz` starts from these graphs, since few others make the rules fire.
void keep_for_fuzzing(const std::string& graph) {
  const char* folder = std::getenv("CIRCLET_CORPUS");
  if (!folder) return;
  const Bytes file = circle::write(*parse_model(graph), Format::Circle).plan.bytes();
  std::ofstream(cat(folder, "/case-", std::hash<std::string>()(graph)), std::ios::binary)
      .write(reinterpret_cast<const char*>(file.data()), std::ssize(file));
}

std::string result_of(const Case& given) {
  keep_for_fuzzing(given.graph);
  SCOPED_TRACE(given.header + "\n" + given.graph);
  const std::unique_ptr<Model> model = parse_model(given.graph);
  const std::string before = to_text(*model);
  const OptimizeOptions options = only(given.flags());
  const bool compares = !changes_results(options.flags) && !given.is_unchanged();
  const Firings firings = compares ? optimize_and_compare(*model, options) : optimize(*model, options);
  if (given.is_unchanged()) {
    EXPECT_EQ(firings, Firings());
    EXPECT_EQ(to_text(*model), before);
    return given.result;
  }
  for (const std::string& flag : options.flags)
    EXPECT_TRUE(firings.contains(flag.substr(2))) << flag << " did not fire";
  return to_text(*model);
}

class Rules : public testing::TestWithParam<std::string> {};

TEST_P(Rules, GiveTheExpectedGraphsAndTheSameValues) {
  std::vector<std::string> texts;
  for (const Case& given : cases_in(GetParam())) {
    std::string result;
    EXPECT_NO_THROW(result = result_of(given)) << given.header << "\n" << given.graph;
    texts.push_back(cat(given.header, '\n', given.graph, "=>\n", result));
  }
  expect_repository_file(path_of(GetParam()), join(texts, "\n"));
}

INSTANTIATE_TEST_SUITE_P(Cases, Rules, testing::ValuesIn(kFiles), [](const auto& info) { return info.param; });

TEST(RuleCases, ShowEachRuleFiringAndNotFiring) {
  // The text form has no variables, sparse constants or custom options, and some options are no rewrites.
  const std::string elsewhere = repository_file("tests/core/passes/special_rules_test.cpp") +
                                repository_file("tests/core/passes/optimize_test.cpp");
  std::set<std::string> flags[2];
  for (const std::string& file : kFiles) {
    for (const Case& given : cases_in(file)) flags[given.is_unchanged() ? 0 : 1].insert_range(given.flags());
  }
  for (const PassInfo& pass : list_passes()) {
    const std::string flag = cat("--", pass.name);
    EXPECT_TRUE((flags[0].contains(flag) && flags[1].contains(flag)) || elsewhere.contains(flag)) << flag;
  }
}

TEST(RuleTable, InTheDocsIsCurrent) {
  const std::string head = "| Flag | Level | What it does |\n|---|---|---|\n";
  const std::string page = repository_file("docs/optimizing.md");
  std::string text = page.substr(0, page.find(head)) + head;
  for (const PassInfo& pass : list_passes()) {
    text += cat("| `--", pass.name, pass.takes_value ? "=VALUE" : "", "` | ", pass.level <= 2 ? cat(pass.level) : "",
                " | ", pass.description, pass.changes_results ? ". **Changes the results**" : "", " |\n");
  }
  expect_repository_file("docs/optimizing.md", text);
}

}  // namespace
}  // namespace circlet
