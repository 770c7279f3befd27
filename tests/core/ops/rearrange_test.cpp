#include "ops/checks.h"

namespace circlet {
namespace {

std::string with_channels(std::string_view text) { return cat("q = int8[2, 2] scale=[1, 10] {1, 2, 3, 4}; ", text); }

TEST(Rearrange, MovesElements) {
  EXPECT_EQ(value_of("TRANSPOSE(int32[2, 3]{1, 2, 3, 4, 5, 6}, [1, 0])"), "int32[3, 2]{1, 4, 2, 5, 3, 6}");
  EXPECT_EQ(value_of("REVERSE_V2(int32[2, 2]{1, 2, 3, 4}, [-1])"), "int32[2, 2]{2, 1, 4, 3}");
  EXPECT_EQ(value_of("TILE(int32[1, 2]{1, 2}, [2, 2])"), "int32[2, 4]{1, 2, 1, 2, 1, 2, 1, 2}");
  EXPECT_EQ(value_of("BROADCAST_TO(int32[2, 1]{1, 2}, [1, 2, 2])"), "int32[1, 2, 2]{1, 1, 2, 2}");
  EXPECT_TRUE(mentions(refusal_of("TRANSPOSE(float32[2, 3], [0, 0])"), "not an order"));
  EXPECT_TRUE(mentions(refusal_of("BROADCAST_TO(float32[3], [1])"), "3 and 1 must be equal"));
}

TEST(Rearrange, MovesBlocks) {
  EXPECT_EQ(value_of("DEPTH_TO_SPACE(int32[1, 1, 2, 4]{1, 2, 3, 4, 5, 6, 7, 8}) block_size=2"),
            "int32[1, 2, 4, 1]{1, 2, 5, 6, 3, 4, 7, 8}");
  EXPECT_EQ(value_of("SPACE_TO_DEPTH(int32[1, 2, 4, 1]{1, 2, 5, 6, 3, 4, 7, 8}) block_size=2"),
            "int32[1, 1, 2, 4]{1, 2, 3, 4, 5, 6, 7, 8}");
  EXPECT_EQ(value_of("SPACE_TO_BATCH_ND(int32[1, 3, 1]{1, 2, 3}, [2], int32[1, 2]{1, 0})"),
            "int32[2, 2, 1]{0, 2, 1, 3}");
  EXPECT_EQ(value_of("BATCH_TO_SPACE_ND(int32[2, 2, 1]{0, 2, 1, 3}, [2], int32[1, 2]{1, 0})"),
            "int32[1, 3, 1]{1, 2, 3}");
  EXPECT_TRUE(
      mentions(conditions_of("input x: float32[1, height, 4, 1]; SPACE_TO_DEPTH(x) block_size=2"), "rows left over"));
}

TEST(Rearrange, KeepsEachChannelWithItsScale) {
  EXPECT_EQ(value_of(with_channels("t = TRANSPOSE(q, [1, 0]); DEQUANTIZE(t)")), "float32[2, 2]{1, 30, 2, 40}");
  EXPECT_EQ(value_of(with_channels("t = REVERSE_V2(q, [0]); DEQUANTIZE(t)")), "float32[2, 2]{30, 40, 1, 2}");
  EXPECT_EQ(value_of(with_channels("t = RESHAPE(q, [1, 2, 2]); DEQUANTIZE(t)")), "float32[1, 2, 2]{1, 2, 30, 40}");
  EXPECT_EQ(value_of(with_channels("t = SLICE(q, [1, 0], [1, 2]); DEQUANTIZE(t)")), "float32[1, 2]{30, 40}");
  EXPECT_TRUE(mentions(refusal_of(with_channels("RESHAPE(q, [4])")), "mix up the channels"));
}

}  // namespace
}  // namespace circlet
