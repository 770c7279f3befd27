#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Binary, BroadcastsBothOperands) {
  EXPECT_EQ(value_of("ADD(float32[2, 1]{10, 20}, float32[3]{1, 2, 3})"), "float32[2, 3]{11, 12, 13, 21, 22, 23}");
  EXPECT_EQ(type_of("input a: float32[batch, 1, 4]; input b: float32[length, 1]; MUL(a, b)"),
            "float32[batch, length, 4]");
  EXPECT_EQ(type_of("input a: float32[*]; input b: float32[2]; LESS(a, b)"), "bool[*]");
  EXPECT_TRUE(mentions(refusal_of("ADD(float32[2, 3], float32[4])"), "axis 1: 3 and 4"));
  EXPECT_TRUE(mentions(refusal_of("ADD(float32[2], int32[2])"), "the same element type"));
}

TEST(Binary, AppliesTheFusedActivation) {
  EXPECT_EQ(value_of("SUB(float32[3]{9, 4, 0}, 1.0) fused_activation_function=RELU6"), "float32[3]{6, 3, 0}");
  EXPECT_EQ(value_of("SUB([9, 0], 1) fused_activation_function=RELU"), "int32[2]{8, 0}");
  EXPECT_EQ(value_of("MUL(float32[1]{2}, 0.25) fused_activation_function=TANH"), "float32[1]{0.4621}");
}

TEST(Binary, DivTruncatesWhereFloorDivFloors) {
  EXPECT_EQ(value_of("DIV([7, -7, 7, -7], [2, 2, -2, -2])"), "int32[4]{3, -3, -3, 3}");
  EXPECT_EQ(value_of("FLOOR_DIV([7, -7, 7, -7], [2, 2, -2, -2])"), "int32[4]{3, -4, -4, 3}");
  EXPECT_EQ(value_of("FLOOR_MOD([7, -7, 7, -7], [2, 2, -2, -2])"), "int32[4]{1, 1, -1, -1}");
  EXPECT_EQ(value_of("FLOOR_MOD(float32[2]{-0.5, 5.5}, 2.0)"), "float32[2]{1.5, 1.5}");
  EXPECT_TRUE(mentions(refusal_of("DIV([1], [0])"), "divides an integer by 0"));
}

TEST(Binary, IntegersWrap) {
  EXPECT_EQ(value_of("ADD(int8[1]{127}, int8[1]{1})"), "int8[1]{-128}");
  EXPECT_EQ(value_of("MUL([65536], [65536])"), "int32[1]{0}");
}

TEST(Binary, ComputesTheRest) {
  EXPECT_EQ(value_of("POW([2, -3], [10, 3])"), "int32[2]{1024, -27}");
  EXPECT_EQ(value_of("POW(float32[2]{4, 9}, 0.5)"), "float32[2]{2, 3}");
  EXPECT_EQ(value_of("SQUARED_DIFFERENCE(float32[2]{1, 5}, 3.5)"), "float32[2]{6.25, 2.25}");
  EXPECT_EQ(value_of("PRELU(float32[2, 2]{-1, -1, 2, 2}, float32[2]{0.5, 0.25})"), "float32[2, 2]{-0.5, -0.25, 2, 2}");
  EXPECT_EQ(value_of("ATAN2(float32[2]{1, 0}, float32[2]{1, -1})"), "float32[2]{0.7854, 3.142}");
  EXPECT_EQ(value_of("ADD_N([1, 2], [10, 20], [100, 200])"), "int32[2]{111, 222}");
  EXPECT_EQ(value_of("GREATER_EQUAL(float32[3]{1, 2, 3}, 2.0)"), "bool[3]{0, 1, 1}");
  EXPECT_EQ(value_of("LOGICAL_OR(bool[3]{0, 0, 1}, bool[3]{0, 1, 1})"), "bool[3]{0, 1, 1}");
  EXPECT_EQ(value_of("BITWISE_XOR([12, -1], [10, 1])"), "int32[2]{6, -2}");
  EXPECT_EQ(value_of("RIGHT_SHIFT([16, -16], [2, 40])"), "int32[2]{4, -1}");
  EXPECT_EQ(value_of("CUSTOM:AddV2([1], [2])"), "int32[1]{3}");
}

TEST(Select, PicksElementsOrRows) {
  EXPECT_EQ(value_of("SELECT_V2(bool[2]{1, 0}, float32[2, 1]{1, 2}, 9.0)"), "float32[2, 2]{1, 9, 2, 9}");
  EXPECT_EQ(value_of("SELECT(bool[2]{1, 0}, int32[2, 2]{1, 2, 3, 4}, int32[2, 2]{0})"), "int32[2, 2]{1, 2, 0, 0}");
}

}  // namespace
}  // namespace circlet
