#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Gather, PicksByIndex) {
  EXPECT_EQ(value_of("GATHER(int32[2, 3]{1, 2, 3, 4, 5, 6}, [2, 0]) axis=1"), "int32[2, 2]{3, 1, 6, 4}");
  EXPECT_EQ(value_of("GATHER(int32[2, 3]{1, 2, 3, 4, 5, 6}, int32[2, 1]{2, 0}) axis=1 batch_dims=1"),
            "int32[2, 1]{3, 4}");
  EXPECT_EQ(value_of("GATHER_ND(int32[2, 2]{1, 2, 3, 4}, int32[2, 2]{1, 0, 0, 1})"), "int32[2]{3, 2}");
  EXPECT_EQ(value_of("EMBEDDING_LOOKUP([1], int8[2, 2] scale=[0.5] {1, 2, 3, 4}) -> float32"), "float32[1, 2]{1.5, 2}");
  EXPECT_EQ(value_of("REVERSE_SEQUENCE(int32[2, 3]{1, 2, 3, 4, 5, 6}, [2, 3]) seq_dim=1"),
            "int32[2, 3]{2, 1, 3, 6, 5, 4}");
}

TEST(Gather, RefusesAnIndexOutOfRange) {
  EXPECT_TRUE(mentions(refusal_of("GATHER(float32[3], [3])"), "3 must be at least 4"));
  EXPECT_TRUE(mentions(refusal_of("GATHER(float32[3], [-1])"), "the index -1 is outside"));
  EXPECT_TRUE(mentions(refusal_of("SCATTER_ND(int32[1, 1]{4}, [1], [4])"), "the index 4 is outside"));
}

TEST(Scatter, PlacesByIndex) {
  EXPECT_EQ(value_of("SCATTER_ND(int32[3, 1]{2, 0, 2}, [1, 2, 3], [4])"), "int32[4]{2, 0, 4, 0}");
  EXPECT_EQ(value_of("SEGMENT_SUM(float32[3]{1, 2, 3}, [0, 0, 2])"), "float32[3]{3, 0, 3}");
  EXPECT_EQ(value_of("SPARSE_TO_DENSE(int32[2, 2]{0, 1, 1, 0}, [2, 2], [5, 6], -1)"), "int32[2, 2]{-1, 5, 6, -1}");
}

TEST(Scatter, CombinesUnsortedSegments) {
  EXPECT_EQ(value_of("UNSORTED_SEGMENT_PROD([2, 3, 4, 5], [1, -1, 1, 0], 3)"), "int32[3]{5, 8, 1}");
  EXPECT_EQ(value_of("UNSORTED_SEGMENT_MAX([2, 3], [0, 0], 2)"), "int32[2]{3, -2147483648}");
}

}  // namespace
}  // namespace circlet
