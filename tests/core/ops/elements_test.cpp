#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Elements, FollowSizesThroughMovesAndArithmetic) {
  EXPECT_EQ(type_of(with_sizes("STRIDED_SLICE(s, [1], [2], [1]) shrink_axis_mask=1")), "int32[]{height}");
  EXPECT_EQ(type_of(with_sizes("g = GATHER(s, [2, 0]); CONCATENATION(g, [-1])")), "int32[3]{4, batch, -1}");
  EXPECT_EQ(type_of(with_sizes("PAD(s, int32[1, 2]{1, 0})")), "int32[4]{0, batch, height, 4}");
  EXPECT_EQ(type_of(with_sizes("SPLIT(0, s) num_splits=3"), 3), "int32[1]{batch} int32[1]{height} int32[1]{4}");
  EXPECT_EQ(type_of(with_sizes("MUL(s, [1, 2, 3])")), "int32[3]{batch, 2 * height, 12}");
  EXPECT_EQ(type_of(with_sizes("REDUCE_PROD(s, [0])")), "int32[]{4 * batch * height}");
  EXPECT_EQ(type_of(with_sizes("h = GATHER(s, 1); FILL([2], h)")), "int32[2]{height, height}");
  EXPECT_EQ(type_of(with_sizes("h = GATHER(s, 1); end = ADD(h, 2); RANGE(h, end, 1)")), "int32[2]{height, height + 1}");
}

TEST(Elements, DecideComparisonsByBounds) {
  EXPECT_EQ(type_of(with_sizes("open = EQUAL(s, -1); SELECT_V2(open, 1, s)")), "int32[3]{batch, height, 4}");
  EXPECT_EQ(type_of(with_sizes("GREATER(s, 0)")), "bool[3]{1, 1, 1}");
  EXPECT_EQ(type_of(with_sizes("GREATER(s, 1)")), "bool[3]");
}

TEST(Elements, FollowFloatsOnlyWhileTheyAreExact) {
  EXPECT_EQ(type_of(with_sizes("f = CAST(s) out_data_type=FLOAT32; h = MUL(f, float32[3]{1, 0.5, 1.5}); FLOOR(h)")),
            "float32[3]{batch, height // 2, 6}");
  EXPECT_EQ(type_of(with_sizes(
                "f = CAST(s) out_data_type=FLOAT32; h = DIV(f, 4.0); c = CAST(h) out_data_type=INT32; GATHER(c, 1)")),
            "int32[]{height // 4}");
  EXPECT_EQ(type_of(with_sizes("f = CAST(s) out_data_type=FLOAT32; MUL(f, 0.5)")), "float32[3]");
  EXPECT_EQ(type_of(with_sizes("f = CAST(s) out_data_type=FLOAT32; h = MUL(f, 0.1); FLOOR(h)")), "float32[3]");
}

TEST(Elements, ClaimNothingThatWouldWrap) {
  EXPECT_EQ(type_of(with_sizes("CAST(s) out_data_type=INT8")), "int8[3]");
  EXPECT_EQ(type_of("CAST(int64[1]{4294967297}) out_data_type=INT32"), "int32[1]");
  EXPECT_EQ(type_of(with_sizes("CAST(s) out_data_type=INT64")), "int64[3]{batch, height, 4}");
}

TEST(Elements, KnownPartsOfATargetStillCount) {
  EXPECT_EQ(type_of("input x: float32[?, ?]; input n: int32[1]; t = CONCATENATION([2], n, [-1]); RESHAPE(x, t)"),
            "float32[2, ?, ?]");
}

}  // namespace
}  // namespace circlet
