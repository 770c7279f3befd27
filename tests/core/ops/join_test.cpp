#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Join, PutsTensorsSideBySide) {
  EXPECT_EQ(value_of("CONCATENATION(int32[2, 1]{1, 2}, int32[2, 2]{3, 4, 5, 6}) axis=-1"),
            "int32[2, 3]{1, 3, 4, 2, 5, 6}");
  EXPECT_EQ(value_of("PACK([1, 2], [3, 4]) values_count=2 axis=1"), "int32[2, 2]{1, 3, 2, 4}");
  EXPECT_EQ(type_of("input a: float32[m, 2]; input b: float32[n, 2]; CONCATENATION(a, b)"), "float32[m + n, 2]");
  EXPECT_TRUE(mentions(refusal_of("CONCATENATION(float32[1, 2], float32[1, 3])"), "axis 1: 2 and 3"));
}

TEST(Join, RescalesQuantizedParts) {
  EXPECT_EQ(value_of("CONCATENATION(int8[1] scale=[1] {3}, int8[1] scale=[2] {3})"), "int8[2]{3, 6}");
}

TEST(Pad, FillsOrMirrors) {
  EXPECT_EQ(value_of("PADV2([1, 2], int32[1, 2]{1, 2}, 9)"), "int32[5]{9, 1, 2, 9, 9}");
  EXPECT_EQ(value_of("PAD(uint8[1] scale=[1] zero_point=[128] {5}, int32[1, 2]{1, 0})"), "uint8[2]{128, 5}");
  EXPECT_EQ(value_of("MIRROR_PAD([1, 2, 3], int32[1, 2]{2, 1}) mode=REFLECT"), "int32[6]{3, 2, 1, 2, 3, 2}");
  EXPECT_EQ(value_of("MIRROR_PAD(int32[1, 2]{1, 2}, int32[2, 2]{1, 0, 0, 2}) mode=SYMMETRIC"),
            "int32[2, 4]{1, 2, 2, 1, 1, 2, 2, 1}");
  EXPECT_TRUE(mentions(refusal_of("MIRROR_PAD([1, 2], int32[1, 2]{2, 0}) mode=REFLECT"), "mirrored"));
  EXPECT_TRUE(mentions(refusal_of("PAD([1, 2], int32[1, 2]{-1, 0})"), "must be at least 0"));
}

TEST(UpdateSlice, ClampsItsStart) {
  EXPECT_EQ(value_of("DYNAMIC_UPDATE_SLICE([1, 2, 3], [8, 9], [5])"), "int32[3]{1, 8, 9}");
}

TEST(Dilate, FillsBetweenNeighbours) {
  EXPECT_EQ(value_of("DILATE([1, 2, 3], [2], 9)"), "int32[5]{1, 9, 2, 9, 3}");
  EXPECT_EQ(type_of("input x: float32[n, 2]; DILATE(x, [3, 1], 0.0)"), "float32[3 * n - 2, 2]");
}

}  // namespace
}  // namespace circlet
