#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Slice, CutsABox) {
  EXPECT_EQ(value_of("SLICE(int32[2, 3]{1, 2, 3, 4, 5, 6}, [1, 1], [1, -1])"), "int32[1, 2]{5, 6}");
  EXPECT_EQ(type_of("input x: float32[length]; SLICE(x, [2], [-1])"), "float32[length - 2]");
  EXPECT_TRUE(mentions(refusal_of("SLICE([1, 2, 3], [2], [2])"), "3 must be at least 4"));
}

TEST(StridedSlice, FollowsPython) {
  EXPECT_EQ(value_of("STRIDED_SLICE([0, 1, 2, 3, 4], [-2], [-99], [-2])"), "int32[2]{3, 1}");
  EXPECT_EQ(value_of("STRIDED_SLICE([0, 1, 2], [2], [1], [1])"), "int32[0]{}");
  EXPECT_EQ(value_of("STRIDED_SLICE([0, 1, 2], [0], [0], [-1]) begin_mask=1 end_mask=1"), "int32[3]{2, 1, 0}");
  EXPECT_EQ(value_of("STRIDED_SLICE(int32[2, 2]{1, 2, 3, 4}, [0, 0, -1], [0, 0, 0], [1, 1, 1]) new_axis_mask=1 "
                     "ellipsis_mask=2 shrink_axis_mask=4"),
            "int32[1, 2]{2, 4}");
  EXPECT_EQ(type_of("input x: float32[length]; STRIDED_SLICE(x, [0], [2147483647], [2])"),
            "float32[(length + 1) // 2]");
  EXPECT_TRUE(mentions(refusal_of("STRIDED_SLICE([1, 2], [0], [2], [0])"), "a stride is 0"));
}

TEST(Split, CutsAlongAnAxis) {
  EXPECT_EQ(value_of("SPLIT(-1, int32[2, 2]{1, 2, 3, 4}) num_splits=2", 2), "int32[2, 1]{1, 3} int32[2, 1]{2, 4}");
  EXPECT_EQ(value_of("SPLIT_V([1, 2, 3], [-1, 1], 0) num_splits=2", 2), "int32[2]{1, 2} int32[1]{3}");
  EXPECT_EQ(value_of("UNPACK(int32[2, 2]{1, 2, 3, 4}) num=2 axis=1", 2), "int32[2]{1, 3} int32[2]{2, 4}");
  EXPECT_TRUE(mentions(refusal_of("SPLIT(0, [1, 2, 3]) num_splits=2", 2), "left over"));
}

}  // namespace
}  // namespace circlet
