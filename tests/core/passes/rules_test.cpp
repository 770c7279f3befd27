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

const std::vector<std::string> kFiles{"activations", "arithmetic", "attention", "convolution",  "folding",    "layout",
                                      "matmul",      "movement",   "norms",     "quantization", "scale_shift"};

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
  const Rewrites options = only(given.flags());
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

// The tests above and in special_rules_test.cpp run each of these cases, and check that it fires or does not.
TEST(RuleCases, ShowEachRuleFiringAndNotFiring) {
  std::set<std::string> firing;
  std::set<std::string> not_firing;
  for (const std::string& file : kFiles) {
    for (const Case& given : cases_in(file)) (given.is_unchanged() ? not_firing : firing).insert_range(given.flags());
  }
  for (const SpecialCase& special : special_cases()) {
    firing.insert("--" + special.rule);
    not_firing.insert("--" + special.rule);
  }
  for (const RuleSummary& rule : list_rules()) {
    EXPECT_TRUE(firing.contains(cat("--", rule.name))) << rule.name << " has no case in which it fires";
    EXPECT_TRUE(not_firing.contains(cat("--", rule.name))) << rule.name << " has no case in which it must not fire";
  }
}

// On every case's graph, each rule that fires at -O2 is switched off in turn.
TEST(RuleCases, NeverFireARuleThatIsSwitchedOff) {
  std::set<std::string> tried;
  for (const std::string& file : kFiles) {
    for (const Case& given : cases_in(file)) {
      for (const auto& [rule, count] : optimize(*parse_model(given.graph), Rewrites())) {
        tried.insert(rule);
        const Firings firings = optimize(*parse_model(given.graph), Rewrites{.flags = {"--no-" + rule}});
        EXPECT_FALSE(firings.contains(rule)) << rule << " fires on\n" << given.graph;
      }
    }
  }
  EXPECT_GE(tried.size(), 70);
}

TEST(RuleTable, InTheDocsIsCurrent) {
  const std::string head = "| Flag | Level | What it does |\n|---|---|---|\n";
  const std::string page = repository_file("docs/optimizing.md");
  std::string text = page.substr(0, page.find(head)) + head;
  for (const PassInfo& pass : list_passes()) {
    text += cat("| `--", pass.name, pass.takes_value ? "=VALUE" : "", "` | ", pass.level ? cat(*pass.level) : "", " | ",
                pass.description, pass.changes_results ? ". **Changes the results**" : "", " |\n");
  }
  expect_repository_file("docs/optimizing.md", text);
}

}  // namespace
}  // namespace circlet
