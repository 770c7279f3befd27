#include "ops/checks.h"

namespace circlet {
namespace {

std::string with_ties(std::string_view text) {
  return cat("x = int8[1, 1, 4, 1] scale=[1] {-6, -2, 2, 6}; w = int8[1, 1, 1, 1] scale=[1] {1}; ", text);
}

// The exact results are -1.5, -0.5, 0.5 and 1.5 steps.
TEST(Quantized, RoundsTiesAsEachOfLiteRtsKernelsDoes) {
  EXPECT_EQ(value_of(with_ties("CONV_2D(x, w, _) stride_h=1 stride_w=1 -> int8 scale=[4]")),
            "int8[1, 1, 4, 1]{-1, 0, 1, 2}");
  EXPECT_EQ(value_of(with_ties("DEPTHWISE_CONV_2D(x, w, _) stride_h=1 stride_w=1 -> int8 scale=[4]")),
            "int8[1, 1, 4, 1]{-1, 0, 1, 2}");
  EXPECT_EQ(value_of(with_ties("MUL(x, w) -> int8 scale=[4]")), "int8[1, 1, 4, 1]{-2, -1, 1, 2}");
  EXPECT_EQ(value_of("AVERAGE_POOL_2D(int8[1, 1, 2, 1] scale=[1] zero_point=[-9] {-1, -2}) padding=SAME "
                     "filter_height=1 filter_width=2 stride_h=1 stride_w=1"),
            "int8[1, 1, 2, 1]{-2, -2}");
}

TEST(Quantized, ScalesEachChannelAndClamps) {
  EXPECT_EQ(
      value_of("FULLY_CONNECTED(int8[1, 2] scale=[0.5] zero_point=[1] {3, 5}, int8[3, 2] scale=[1, 2, 1] {1, 0, 0, 9, "
               "-1, 0}, int32[3]{4, 0, 0}) fused_activation_function=RELU6 -> int8 scale=[0.25] zero_point=[-10]"),
      "int8[1, 3]{2, 14, -10}");
}

TEST(Quantized, AddsAndMultipliesAcrossScales) {
  EXPECT_EQ(
      value_of("ADD(uint8[2] scale=[0.5] zero_point=[128] {130, 255}, uint8[1] scale=[2] {3}) -> uint8 scale=[0.25]"),
      "uint8[2]{28, 255}");
  EXPECT_EQ(value_of("MUL(int8[2] scale=[0.5] {3, -4}, int8[1] scale=[2] {5}) -> int8 scale=[5] zero_point=[1]"),
            "int8[2]{4, -3}");
  EXPECT_EQ(value_of("MEAN(int8[3] scale=[1] zero_point=[1] {2, 3, 7}, [0]) -> int8 scale=[0.5]"), "int8[]{6}");
  EXPECT_EQ(value_of("QUANTIZE(uint8[2] scale=[1] zero_point=[128] {0, 130}) -> int8 scale=[0.5]"), "int8[2]{-128, 4}");
  EXPECT_EQ(value_of("LOGISTIC(int8[2] scale=[1] {0, 99}) -> int8 scale=[0.00390625] zero_point=[-128]"),
            "int8[2]{0, 127}");
}

// The input's step is 1, so 0.4 counts as 0.
TEST(Hybrid, RoundsItsFloatInputToEightBits) {
  EXPECT_EQ(value_of("FULLY_CONNECTED(float32[1, 2]{127, 0.4}, int8[1, 2] scale=[0.5] {2, 100}, _)"),
            "float32[1, 1]{127}");
}

}  // namespace
}  // namespace circlet
