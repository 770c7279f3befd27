#include <nlohmann/json.hpp>

#include "api/run.h"
#include "formats/circle_files.h"
#include "ops/checks.h"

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

Json verdict_on(std::string_view source, std::string_view converted) {
  const Session other(file_of(converted), {});
  return verify(Session(file_of(source), {}), Json::object(), {}, &other);
}

TEST(Run, ReturnsNamedOutputsInnerTensorsAndTimes) {
  const Session session(file_of("input x: float32[n]\nhalf = MUL(x, 0.5)\ny = MUL(half, half)\noutput y"), {});
  const RunResult result =
      run_model(session, {{"keep", {"half", "absent"}}, {"repeat", 2}}, {{"", Array::of<float>({2, 6})}});
  EXPECT_EQ(result.outputs.at(0).name, "y");
  EXPECT_EQ(shown(result.outputs[0].array), "float32[2]{1, 9}");
  ASSERT_EQ(result.kept.size(), 1);
  EXPECT_EQ(shown(result.kept[0].array), "float32[2]{1, 3}");
  EXPECT_EQ(result.operators.at(0).name, "MUL");
  EXPECT_EQ(result.operators[0].count, 2);
}

TEST(Run, AnswersAWrongInputWithWhatIsExpected) {
  const Session session(file_of(kNetwork), {});
  const auto refusal = [&](const std::string& name) {
    return error_of([&] { run_model(session, Json::object(), {{name, Array::of<float>({1})}}); });
  };
  EXPECT_TRUE(mentions(refusal("x"), "is given as float32[1], but the model expects float32[x_dim0, 6, 6, 2]"));
  EXPECT_TRUE(mentions(refusal("image"), "'x'"));
}

TEST(Verify, PassesAModelAfterItsRewrites) {
  const Json report = verify(Session(file_of(kNetwork), {}), Json::object(), {});
  EXPECT_EQ(report["verdict"], "verified");
  EXPECT_EQ(report["compared"][1], "the same model after the rewrites");
  EXPECT_FALSE(report.contains("origin"));
}

TEST(Verify, NamesTheLayerOfACorruptedWeight) {
  const Session source(file_of(kNetwork), {});
  Bytes file = source.convert(Json::object()).files.at(0).plan.bytes();
  const Session intact(memory_source("intact.circle", file), {});
  EXPECT_EQ(verify(source, Json::object(), {}, &intact)["verdict"], "verified");

  const float weight = 0.8125F;
  const auto place = std::ranges::search(file, std::as_bytes(std::span(&weight, 1)));
  ASSERT_FALSE(place.empty());
  place.back() ^= std::byte{0x80};
  const Session corrupted(memory_source("corrupted.circle", file), {});
  const Json report = verify(source, Json::object(), {}, &corrupted);
  EXPECT_EQ(report["verdict"], "differs");
  // The convolution has absorbed its activation.
  EXPECT_EQ(report["origin"]["name"], "active");
  EXPECT_EQ(report["origin"]["nodes"], Json({"second", "active"}));
}

TEST(Verify, FindsATensorThatIsHeldTransposed) {
  const auto converted = [](std::string_view inner) {
    return cat("input x: float32[2, 3]\nt = TRANSPOSE(x, [1, 0])\na/transposed_10 = ", inner,
               "(t)\nu = TRANSPOSE(a/transposed_10, [1, 0])\ny = SIN(u)\noutput y");
  };
  constexpr std::string_view kSource = "input x: float32[2, 3]\na = ABS(x)\ny = EXP(a)\noutput y";
  EXPECT_EQ(verdict_on(kSource, converted("NEG"))["origin"]["name"], "a");
  EXPECT_EQ(verdict_on(kSource, converted("ABS"))["origin"]["name"], "y");
}

TEST(Verify, DoesNotPassOutputsThatAreConstantOrNan) {
  for (const char* body : {"y = MUL(x, 0.0)", "a = SUB(x, 5.0)\ny = SQRT(a)"}) {
    const std::string text = cat("input x: float32[4]\n", body, "\noutput y");
    EXPECT_EQ(verdict_on(text, text)["verdict"], "inconclusive") << body;
  }
}

TEST(Verify, PassesASingleNumberThatFollowsTheInput) {
  constexpr std::string_view kSum = "input x: float32[4]\ny = SUM(x, [0])\noutput y";
  EXPECT_EQ(verdict_on(kSum, kSum)["verdict"], "verified");
}

TEST(Verify, FailsAnotherShapeOrAMissingOutput) {
  constexpr std::string_view kSource = "input x: float32[4]\ny = ABS(x)\nz = NEG(x)\noutput y, z";
  EXPECT_EQ(verdict_on(kSource, "input x: float32[4]\ny = ABS(x)\noutput y")["verdict"], "differs");
  const Json report = verdict_on(kSource, "input x: float32[4]\ny = ABS(x)\nz = RESHAPE(x, [2, 2])\noutput y, z");
  EXPECT_EQ(report["outputs"][1]["note"], "the shape is [2, 2], and in the source [4]");
}

TEST(Compare, MeasuresAgainstTheLargestValueAndMatchesWhatIsNotFinite) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(compare(Array::of<float>({-8, 1, nan}), Array::of<float>({-8, 3, nan})).error, 0.25);
  EXPECT_TRUE(std::isinf(compare(Array::of<float>({1, 2}), Array::of<float>({1, nan})).error));
}

}  // namespace
}  // namespace circlet
