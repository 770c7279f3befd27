// Edits, and the reports that describe their result.
#include "api/session.h"
#include "formats/circle_files.h"

namespace circlet {
namespace {

constexpr std::string_view kImageModel = R"(
  input x: float32[batch, 2, 4, 5]
  a = TRANSPOSE(x, [0, 2, 3, 1])
  b = CONV_2D(a, float32[3, 1, 1, 2], float32[3]) padding=VALID stride_w=1 stride_h=1
  c = TRANSPOSE(b, [0, 3, 1, 2])
  y = RELU(c)
  output y)";

ConvertReport report_of(std::string_view text, const OptimizeOptions& options) {
  return Session(file_of(text), {}).convert({options}).report;
}

std::vector<std::string> conditions_of(const ConvertReport& report) {
  std::vector<std::string> conditions;
  for (const ConditionInfo& condition : report.conditions)
    conditions.push_back(cat(condition.holds, " for ", condition.node));
  return conditions;
}

TEST(Edit, MakesInputsAndOutputsNhwcAndRecordsIt) {
  const ConvertReport report = report_of(kImageModel, {.io_layout = IoLayout::Nhwc});
  EXPECT_EQ(report.operators.after, (Counts{{"CONV_2D", 1}}));
  ASSERT_EQ(report.interface_changes.size(), 2);
  EXPECT_EQ(report.interface_changes[0].name, "x");
  EXPECT_EQ(report.interface_changes[1].name, "y");
  EXPECT_EQ(report.interface_changes[1].axis_order, (Permutation{0, 2, 3, 1}));
  EXPECT_EQ(report.inputs[0].shape->back(), SizeInfo(2));
}

TEST(Edit, WarnsThatEdgeLayoutsNeedLayoutAssignment) {
  OptimizeOptions options{.level = 0, .flags = {"--nchw_to_nhwc_input_shape", "--nchw_to_nhwc_output_shape"}};
  EXPECT_TRUE(report_of(kImageModel, options).interface_changes.empty());
  EXPECT_EQ(report_of(kImageModel, options).problems.size(), 1);
  options.flags.emplace_back("--mute_warnings");
  EXPECT_TRUE(report_of(kImageModel, options).problems.empty());
}

TEST(Edit, FixesTheBatchAndDropsItsConditions) {
  constexpr std::string_view kSum =
      "input a: float32[n, w]\ninput b: float32[m, 4]\ny = CONCATENATION(a, b) axis=1\nz = ADD(a, b)\noutput y, z";
  EXPECT_EQ(report_of(kSum, {}).conditions.size(), 3);
  const ConvertReport report = report_of(kSum, {.flags = {"--dynamic_batch_to_single_batch"}});
  EXPECT_EQ(report.outputs[0].shape->front(), SizeInfo(1));
  EXPECT_EQ(report.rules.at("dynamic_batch_to_single_batch"), 2);
  ASSERT_EQ(report.conditions.size(), 1);
  EXPECT_EQ(report.conditions[0].symbols, std::vector<std::string>{"a_dim1"});
}

TEST(Edit, RefusesABatchThatTheModelCannotTake) {
  const auto fix = [] {
    report_of("input x: float32[n, 2]\na, b = SPLIT(0, x) num_splits=2\noutput a, b",
              {.flags = {"--dynamic_batch_to_single_batch"}});
  };
  EXPECT_TRUE(mentions(error_of(fix), "cannot take a batch of 1"));
}

TEST(Edit, ChangesTheOutputs) {
  EXPECT_TRUE(mentions(error_of([] { report_of(kImageModel, {.flags = {"--change_outputs=z"}}); }), "no such tensor"));
  const ConvertReport report = report_of(kImageModel, {.level = 0, .flags = {"--change_outputs=b"}});
  EXPECT_EQ(report.outputs[0].name, "b");
  EXPECT_EQ(report.operators.after, (Counts{{"CONV_2D", 1}, {"TRANSPOSE", 1}}));
}

TEST(Edit, KeepsTheConditionsOfWhatRemainsAndNoOthers) {
  constexpr std::string_view kSplits = R"(
    input x: float32[n]
    a, b = SPLIT(0, x) num_splits=2
    c, d = SPLIT(0, x) num_splits=2
    e = ABS(x)
    y = CONCATENATION(a, c, e)
    output y)";
  EXPECT_EQ(conditions_of(report_of(kSplits, {.flags = {"--change_outputs=c"}})),
            std::vector<std::string>{"x_dim0 % 2 == 0 for c"});
  EXPECT_TRUE(report_of(kSplits, {.flags = {"--change_outputs=e"}}).conditions.empty());
}

}  // namespace
}  // namespace circlet
