#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Reshape, TakesTheFirstTargetThatExists) {
  EXPECT_EQ(type_of("input x: float32[batch, 6]; RESHAPE(x, [-1, 2]) new_shape=[6]"), "float32[3 * batch, 2]");
  EXPECT_EQ(type_of("input x: float32[2, 6]; RESHAPE(x) new_shape=[3, -1] -> float32[12]"), "float32[3, 4]");
  EXPECT_EQ(type_of("input x: float32[2, 6]; RESHAPE(x) -> float32[4, 3]"), "float32[4, 3]");
  EXPECT_EQ(type_of("input x: float32[2, 6]; input t: int32[3]; RESHAPE(x, t)"), "float32[?, ?, ?]");
  EXPECT_EQ(type_of("input x: float32[2, 6]; input t: int32[1]; RESHAPE(x, t)"), "float32[12]");
  EXPECT_EQ(type_of("input x: int8[2, 6]; input t: int32[?]; RESHAPE(x, t)"), "int8[*]");
}

TEST(Reshape, RefusesATargetThatCannotFit) {
  EXPECT_TRUE(mentions(refusal_of("RESHAPE(float32[2, 6], [5, -1])"), "do not fit"));
  EXPECT_TRUE(mentions(refusal_of("RESHAPE(float32[2, 6], [-1, -1])"), "is not a shape"));
  EXPECT_TRUE(mentions(refusal_of("RESHAPE(float32[2, 6], [0, 6])"), "12 and 0 must be equal"));
}

TEST(Reshape, DropsAndAddsAxes) {
  EXPECT_EQ(type_of("input x: float32[1, 3, 1]; SQUEEZE(x)"), "float32[3]");
  EXPECT_EQ(type_of("input x: float32[1, length]; SQUEEZE(x)"), "float32[*]");
  EXPECT_TRUE(mentions(conditions_of("input x: float32[batch, 3]; SQUEEZE(x) squeeze_dims=[0]"),
                       "axis 0: batch and 1 must be equal"));
  EXPECT_EQ(value_of("EXPAND_DIMS([1, 2], -1)"), "int32[2, 1]{1, 2}");
}

}  // namespace
}  // namespace circlet
