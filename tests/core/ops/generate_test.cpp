#include "ops/checks.h"
#include "run/executor.h"

namespace circlet {
namespace {

TEST(Generate, MakesTensors) {
  EXPECT_EQ(value_of("RANGE(5, 0, -2)"), "int32[3]{5, 3, 1}");
  EXPECT_EQ(value_of("RANGE(0.0, 1.0, 0.4)"), "float32[3]{0, 0.4, 0.8}");
  EXPECT_EQ(value_of("FILL([2, 1], 0.5)"), "float32[2, 1]{0.5, 0.5}");
  EXPECT_EQ(value_of("ONE_HOT([1, 5], 2, 7, 0) axis=0"), "int32[2, 2]{0, 0, 7, 0}");
  EXPECT_EQ(value_of("BROADCAST_ARGS([2, 1], [3])"), "int32[2]{2, 3}");
  EXPECT_EQ(value_of("MATRIX_DIAG([1, 2])"), "int32[2, 2]{1, 0, 0, 2}");
  EXPECT_EQ(value_of("MATRIX_SET_DIAG(int32[2, 3]{0}, [1, 2])"), "int32[2, 3]{1, 0, 0, 0, 2, 0}");
  EXPECT_EQ(value_of("CUSTOM:MatrixBandPart(int32[2, 2]{1, 2, 3, 4}, -1, 0)"), "int32[2, 2]{1, 0, 3, 4}");
  EXPECT_TRUE(mentions(refusal_of("RANGE(0, 5, 0)"), "step is 0"));
}

TEST(Generate, FollowsOpenSizes) {
  EXPECT_EQ(type_of(with_sizes("h = GATHER(s, 1); RANGE(0, h, 1)")), "int32[height]");
  EXPECT_EQ(type_of(with_sizes("FILL(s, 0.0)")), "float32[batch, height, 4]");
  EXPECT_EQ(type_of("input x: float32[*]; SHAPE(x) out_type=INT64"), "int64[?]");
}

TEST(Generate, DrawsFromTheRightDistributions) {
  const auto mean_square = [](std::string_view op) {
    return run(*model_of(cat("x = ", op, "([100000]); squares = SQUARE(x); MEAN(squares, [0])")), {})[0]
        .to_vector<float>()[0];
  };
  EXPECT_NEAR(mean_square("RANDOM_UNIFORM"), 1.0 / 3, 0.01);
  EXPECT_NEAR(mean_square("RANDOM_STANDARD_NORMAL"), 1, 0.02);
}

}  // namespace
}  // namespace circlet
