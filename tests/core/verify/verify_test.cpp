#include <cmath>

#include "api/session.h"
#include "formats/circle_files.h"
#include "ops/checks.h"
#include "verify/compare.h"

namespace circlet {
namespace {

constexpr std::string_view kNetwork = R"(input x: float32[batch, 6, 6, 2]
first = CONV_2D(x, float32[3, 3, 3, 2], float32[3]) padding=VALID stride_w=1 stride_h=1
bent = TANH(first)
second = CONV_2D(bent, float32[2, 1, 1, 3]{0.5, -0.25, 0.8125, 1, 0.75, -1}, float32[2]) stride_w=1 stride_h=1
active = RELU(second)
third = CONV_2D(active, float32[4, 2, 2, 2], float32[4]) stride_w=1 stride_h=1
output third
)";

using enum VerifyReport::Verdict;

VerifyReport verdict_on(std::string_view source, std::string_view converted) {
  const Session other(file_of(converted), {});
  return Session(file_of(source), {}).verify({}, {}, &other);
}

TEST(Run, ReturnsNamedOutputsInnerTensorsAndTimes) {
  const Session session(file_of("input x: float32[n]\nhalf = MUL(x, 0.5)\ny = MUL(half, half)\noutput y"), {});
  const RunResult result = session.run({.keep = {"half", "absent"}, .repeat = 2}, {{"", Array::of<float>({2, 6})}});
  EXPECT_EQ(result.outputs.at(0).name, "y");
  EXPECT_EQ(shown(result.outputs[0].array), "float32[2]{1, 9}");
  ASSERT_EQ(result.kept.size(), 1);
  EXPECT_EQ(shown(result.kept[0].array), "float32[2]{1, 3}");
  EXPECT_EQ(result.operators.at(0).first, "MUL");
  EXPECT_EQ(result.operators[0].second.count, 2);
}

TEST(Run, AnswersAWrongInputWithWhatIsExpected) {
  const Session session(file_of(kNetwork), {});
  const auto refusal = [&](const std::string& name) {
    return error_of([&] { session.run({}, {{name, Array::of<float>({1})}}); });
  };
  EXPECT_TRUE(mentions(refusal("x"), "is given as float32[1], but the model expects float32[x_dim0, 6, 6, 2]"));
  EXPECT_TRUE(mentions(refusal("image"), "'x'"));
}

TEST(Verify, PassesAModelAfterItsRewrites) {
  const VerifyReport report = Session(file_of(kNetwork), {}).verify({}, {});
  EXPECT_EQ(report.verdict, Verified);
  EXPECT_EQ(report.compared[1], "the same model after the rewrites");
  EXPECT_FALSE(report.origin);
}

TEST(Verify, NamesTheLayerOfACorruptedWeight) {
  const Session source(file_of(kNetwork), {});
  Bytes file = source.convert({}).files.at(0).plan.bytes();
  const Session intact(memory_source("intact.circle", file), {});
  EXPECT_EQ(source.verify({}, {}, &intact).verdict, Verified);

  const float weight = 0.8125F;
  const auto place = std::ranges::search(file, std::as_bytes(std::span(&weight, 1)));
  ASSERT_FALSE(place.empty());
  place.back() ^= std::byte{0x80};
  const Session corrupted(memory_source("corrupted.circle", file), {});
  const VerifyReport report = source.verify({}, {}, &corrupted);
  EXPECT_EQ(report.verdict, Differs);
  // The convolution has absorbed its activation.
  EXPECT_EQ(report.origin.value().name, "active");
  EXPECT_EQ(report.origin.value().nodes, (std::vector<std::string>{"second", "active"}));
}

TEST(Verify, FindsATensorThatIsHeldTransposed) {
  const auto converted = [](std::string_view inner) {
    return cat("input x: float32[2, 3]\nt = TRANSPOSE(x, [1, 0])\na/transposed_10 = ", inner,
               "(t)\nu = TRANSPOSE(a/transposed_10, [1, 0])\ny = SIN(u)\noutput y");
  };
  constexpr std::string_view kSource = "input x: float32[2, 3]\na = ABS(x)\ny = EXP(a)\noutput y";
  EXPECT_EQ(verdict_on(kSource, converted("NEG")).origin.value().name, "a");
  EXPECT_EQ(verdict_on(kSource, converted("ABS")).origin.value().name, "y");
}

TEST(Verify, DoesNotPassOutputsThatAreConstantOrNan) {
  for (const char* body : {"y = MUL(x, 0.0)", "a = SUB(x, 5.0)\ny = SQRT(a)"}) {
    const std::string text = cat("input x: float32[4]\n", body, "\noutput y");
    EXPECT_EQ(verdict_on(text, text).verdict, Inconclusive) << body;
  }
}

TEST(Verify, PassesASingleNumberThatFollowsTheInput) {
  constexpr std::string_view kSum = "input x: float32[4]\ny = SUM(x, [0])\noutput y";
  EXPECT_EQ(verdict_on(kSum, kSum).verdict, Verified);
}

TEST(Verify, FailsAnotherShapeOrAMissingOutput) {
  constexpr std::string_view kSource = "input x: float32[4]\ny = ABS(x)\nz = NEG(x)\noutput y, z";
  EXPECT_EQ(verdict_on(kSource, "input x: float32[4]\ny = ABS(x)\noutput y").verdict, Differs);
  const VerifyReport report =
      verdict_on(kSource, "input x: float32[4]\ny = ABS(x)\nz = RESHAPE(x, [2, 2])\noutput y, z");
  EXPECT_EQ(report.outputs.at(1).note, "the shape is [2, 2], and in the source [4]");
}

// A square image, so that a comparison in the wrong layout would still find the shapes equal.
constexpr std::string_view kEditable = R"(input x: float32[batch, 3, 3, 3]
input offsets: float32[count]
a = TRANSPOSE(x, [0, 2, 3, 1])
b = CONV_2D(a, float32[3, 1, 1, 3], float32[3]) stride_w=1 stride_h=1
c = TRANSPOSE(b, [0, 3, 1, 2])
y = TANH(c)
z = EXP(offsets)
output y, z)";

TEST(Verify, FollowsEachChangeToTheInterface) {
  const Session source(file_of(kEditable), {});
  const std::vector<std::string> edits{"--nchw_to_nhwc_input_shape", "--nchw_to_nhwc_output_shape",
                                       "--dynamic_batch_to_single_batch", "--change_outputs=c,offsets"};
  for (unsigned subset = 1; subset < 1U << edits.size(); ++subset) {
    OptimizeOptions options;
    for (size_t i = 0; i < edits.size(); ++i) {
      if (subset >> i & 1) options.flags.push_back(edits[i]);
    }
    const Session file(memory_source("edited", source.convert({options}).files.at(0).plan.bytes()), {});
    EXPECT_EQ(source.verify({options}, {}).verdict, Verified) << join(options.flags);
    EXPECT_EQ(source.verify({options}, {}, &file).verdict, Verified) << join(options.flags);
  }
}

TEST(Verify, FailsAFileThatLacksTheRecordedChange) {
  const Session source(file_of(kEditable), {});
  EXPECT_EQ(source.verify({{.flags = {"--nchw_to_nhwc_input_shape"}}}, {}, &source).verdict, Differs);
}

TEST(Compare, MeasuresAgainstTheLargestValueAndMatchesWhatIsNotFinite) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(compare(Array::of<float>({-8, 1, nan}), Array::of<float>({-8, 3, nan})).error, 0.25);
  EXPECT_TRUE(std::isinf(compare(Array::of<float>({1, 2}), Array::of<float>({1, nan})).error));
}

}  // namespace
}  // namespace circlet
