#include "ops/checks.h"

namespace circlet {
namespace {

std::string with_image(std::string_view text) { return cat("input x: float32[batch, height, 9, 3]; ", text); }

TEST(Conv, ShapesFollowOpenSizes) {
  EXPECT_EQ(type_of(with_image("CONV_2D(x, float32[8, 3, 3, 3], _) padding=SAME stride_h=2 stride_w=1")),
            "float32[batch, (height + 1) // 2, 9, 8]");
  EXPECT_EQ(
      type_of(with_image("CONV_2D(x, float32[8, 3, 3, 3], _) padding=VALID stride_h=1 stride_w=2 dilation_h_factor=2")),
      "float32[batch, height - 4, 4, 8]");
  EXPECT_TRUE(
      mentions(conditions_of(with_image("CONV_2D(x, float32[8, 3, 3, 3], _) padding=VALID stride_h=1 stride_w=1")),
               "height must be at least 3"));
  EXPECT_EQ(type_of("input x: float32[*]; CONV_2D(x, float32[8, 1, 1, 3], _) stride_h=1 stride_w=1"),
            "float32[?, ?, ?, 8]");
}

TEST(Conv, RefusesWhatCannotRun) {
  EXPECT_TRUE(mentions(refusal_of(with_image("CONV_2D(x, float32[8, 1, 1, 2], _) stride_h=1 stride_w=1")),
                       "the channels of the input and the filter: 3 and 2"));
  EXPECT_TRUE(mentions(refusal_of(with_image("CONV_2D(x, float32[8, 1, 1, 3], float32[7]) stride_h=1 stride_w=1")),
                       "the length of the bias"));
  EXPECT_TRUE(mentions(refusal_of(with_image("CONV_2D(x, float32[8, 1, 1, 3], _)")), "stride_h is 0"));
  EXPECT_TRUE(mentions(
      refusal_of("TRANSPOSE_CONV([1, 9, 2, 1], float32[1, 1, 1, 1], float32[1, 2, 2, 1]) stride_h=1 stride_w=1"),
      "the output shape implies"));
}

TEST(Conv, PadsMoreAtTheEnd) {
  EXPECT_EQ(value_of("CONV_2D(float32[1, 1, 4, 1]{1, 2, 3, 4}, float32[1, 1, 2, 1]{1, 10}, float32[1]{0.5}) "
                     "padding=SAME stride_h=1 stride_w=1"),
            "float32[1, 1, 4, 1]{21.5, 32.5, 43.5, 4.5}");
}

TEST(Conv, HasGroupsAndMultipliers) {
  EXPECT_EQ(
      value_of(
          "CONV_2D(float32[1, 1, 1, 4]{1, 2, 3, 4}, float32[2, 1, 1, 2]{1, 10, 100, 1000}, _) stride_h=1 stride_w=1"),
      "float32[1, 1, 1, 2]{21, 4300}");
  EXPECT_EQ(value_of("DEPTHWISE_CONV_2D(float32[1, 1, 2, 2]{1, 2, 3, 4}, float32[1, 1, 2, 4]{1, 2, 3, 4, 10, 10, 10, "
                     "10}, _) padding=VALID depth_multiplier=2 stride_h=1 stride_w=1"),
            "float32[1, 1, 1, 4]{31, 32, 46, 48}");
}

TEST(Conv, RunsTransposedAndInThreeDimensions) {
  EXPECT_EQ(value_of("TRANSPOSE_CONV([1, 1, 5, 1], float32[1, 1, 3, 1]{1, 2, 3}, float32[1, 1, 2, 1]{1, 10}) "
                     "padding=VALID stride_h=1 stride_w=2"),
            "float32[1, 1, 5, 1]{1, 2, 13, 20, 30}");
  EXPECT_EQ(value_of("CONV_3D(float32[1, 3, 1, 1, 1]{1, 2, 3}, float32[2, 1, 1, 1, 2]{1, 0, 10, 1}) padding=VALID "
                     "stride_d=1 stride_h=1 stride_w=1"),
            "float32[1, 2, 1, 1, 2]{21, 2, 32, 3}");
  EXPECT_EQ(value_of("CONV_3D_TRANSPOSE([1, 3, 1, 1, 1], float32[2, 1, 1, 1, 1]{1, 2}, float32[1, 2, 1, 1, 1]{1, 10}) "
                     "padding=VALID stride_d=1 stride_h=1 stride_w=1"),
            "float32[1, 3, 1, 1, 1]{1, 12, 20}");
}

}  // namespace
}  // namespace circlet
