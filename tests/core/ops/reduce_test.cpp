#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Reduce, CombinesAlongAxes) {
  EXPECT_EQ(value_of("SUM(int32[2, 2, 2]{1, 2, 3, 4, 5, 6, 7, 8}, [0, -1]) keep_dims=true"), "int32[1, 2, 1]{14, 22}");
  EXPECT_EQ(value_of("MEAN(float32[2, 2]{1, 2, 3, 5}, [0])"), "float32[2]{2, 3.5}");
  EXPECT_EQ(value_of("REDUCE_MAX(float32[2, 2]{-1, -2, -4, -3}, [1])"), "float32[2]{-1, -3}");
  EXPECT_EQ(value_of("REDUCE_ALL(bool[2, 2]{1, 1, 1, 0}, [1])"), "bool[2]{1, 0}");
  EXPECT_EQ(value_of("REDUCE_PROD(float32[2]{2, 3}, int32[0]{})"), "float32[2]{2, 3}");
  EXPECT_EQ(type_of("input x: float32[batch, 3]; input axes: int32[1]; SUM(x, axes) keep_dims=true"), "float32[?, ?]");
  EXPECT_TRUE(mentions(refusal_of("SUM(float32[2], [1])"), "axis"));
}

TEST(Reduce, GivesTheIdentityForAnEmptyAxis) {
  EXPECT_EQ(value_of("SUM(float32[0, 2]{}, [0])"), "float32[2]{0, 0}");
  EXPECT_EQ(value_of("REDUCE_MAX(int8[0]{}, [0])"), "int8[]{-128}");
}

TEST(Reduce, StaysAccurateOverMillionsOfTerms) {
  EXPECT_EQ(value_of("x = BROADCAST_TO(0.1, [2000000, 2]); MEAN(x, [0])"), "float32[2]{0.1, 0.1}");
  EXPECT_EQ(value_of("x = BROADCAST_TO(0.1, [2, 2000000]); MEAN(x, [1])"), "float32[2]{0.1, 0.1}");
}

TEST(Reduce, ScansAndSearches) {
  EXPECT_EQ(value_of("CUMSUM([1, 2, 3], 0) exclusive=true reverse=true"), "int32[3]{5, 3, 0}");
  EXPECT_EQ(value_of("ARG_MAX(float32[2, 3]{1, 5, 5, 9, 0, 0}, 1) output_type=INT64"), "int64[2]{1, 0}");
  EXPECT_EQ(value_of("ARG_MIN(int32[2, 2]{3, 1, 2, 2}, 0) output_type=INT32"), "int32[2]{1, 0}");
}

}  // namespace
}  // namespace circlet
