// What a file says of itself: its operators' versions and the runtime that it needs.
#include "builder/builder.h"
#include "formats/circle/runtime_version.h"
#include "formats/circle_files.h"

namespace circlet {
namespace {

constexpr std::string_view kBoolSlice = "input x: bool[4]\ny = STRIDED_SLICE(x, [0], [4], [2])\noutput y";

std::unique_ptr<Model> written(Model& model, Format format, const circle::WriteOptions& options = {}) {
  return read_back(memory_source("written", circle::write(model, format, options).plan.bytes()));
}

Node& last_node(Model& model) { return *model.main().schedule().back(); }

std::string stated_runtime(const Model& model) {
  std::string text;
  for (const Metadata& entry : model.metadata) {
    if (entry.name != "min_runtime_version") continue;
    for (const uint8_t letter : entry.bytes.to_vector<uint8_t>()) {
      if (letter != 0) text += static_cast<char>(letter);
    }
  }
  return text;
}

TEST(OperatorVersions, DifferBetweenNodesOfOneOperator) {
  const auto model = parse_model("input x: float32[2]\ninput i: int64[2]\na = MUL(x, x)\nb = MUL(i, i)\noutput a, b");
  for (const Format format : {Format::Circle, Format::Tflite}) {
    const auto copy = written(*model, format);
    EXPECT_EQ(copy->main().schedule().front()->version, 1);
    EXPECT_EQ(last_node(*copy).version, 5);
  }
}

TEST(OperatorVersions, StayOnASourcesNodeButNotOnOneThatIsRemade) {
  const auto source = parse_model("input x: float32[2]\ny = ADD(x, x)\noutput y");
  last_node(*source).version = 4;
  const auto model = written(*source, Format::Tflite);
  EXPECT_EQ(last_node(*written(*model, Format::Tflite)).version, 4);

  const Node& old = last_node(*model);
  model->main().redirect(old.output(), remake(old, old.inputs()).at(0));
  model->main().erase_dead_nodes();
  EXPECT_EQ(last_node(*written(*model, Format::Tflite)).version, 1);
}

TEST(OperatorVersions, StayOnACustomOperator) {
  const auto source = parse_model("input x: float32[2]\ny = CUSTOM:Mystery(x) -> float32[2]\noutput y");
  last_node(*source).version = 7;
  EXPECT_EQ(last_node(*written(*written(*source, Format::Tflite), Format::Tflite)).version, 7);
}

TEST(OperatorVersions, AreCappedWithoutLoweringTheRuntimeThatIsNeeded) {
  for (const auto& [highest, version] : {std::pair(2, 2), {3, 3}, {8, 3}, {0, 1}}) {
    const auto copy =
        written(*parse_model(kBoolSlice), Format::Tflite, {.highest_versions = {{Op::STRIDED_SLICE, highest}}});
    EXPECT_EQ(last_node(*copy).version, version);
    EXPECT_EQ(stated_runtime(*copy), "2.1.0");
  }
}

TEST(RuntimeVersion, IsAddedToTfliteOnly) {
  EXPECT_EQ(stated_runtime(*written(*parse_model(kBoolSlice), Format::Tflite)), "2.1.0");
  EXPECT_TRUE(written(*parse_model(kBoolSlice), Format::Circle)->metadata.empty());
}

TEST(RuntimeVersion, IsRaisedButNeverLowered) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"1.14.0", "2.1.0"}, {"2.0.9", "2.1.0"}, {"2.1", "2.1"}, {"2.10.0", "2.10.0"}, {"soon", "2.1.0"}, {"", "2.1.0"}};
  for (const Format format : {Format::Circle, Format::Tflite}) {
    for (const auto& [before, after] : cases) {
      const auto model = parse_model(kBoolSlice);
      model->metadata.push_back({"min_runtime_version", Array::of(std::vector<uint8_t>(before.begin(), before.end()))});
      EXPECT_EQ(stated_runtime(*written(*model, format)), after) << before;
    }
  }
}

TEST(RuntimeVersion, CountsTheOperatorsOfSubgraphs) {
  const auto model = parse_model(R"(
    graph yes {
      input a: float32[2]
      b = GELU(a)
      output b
    }
    graph no {
      input a: float32[2]
      b = NEG(a)
      output b
    }
    input c: bool[]
    input x: float32[2]
    y = IF(c, x) @yes @no
    output y)");
  EXPECT_EQ(circle::oldest_runtime(*model), (circle::Release{2, 9, 0}));
}

}  // namespace
}  // namespace circlet
