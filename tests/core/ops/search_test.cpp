#include "ops/checks.h"

namespace circlet {
namespace {

std::string with_boxes(std::string_view text) {
  return cat("boxes = float32[3, 4]{0, 0, 1, 1, 0, 0, 1, 2, 5, 5, 6, 6}; scores = float32[3]{0.8, 0.9, 0.7}; ", text);
}

TEST(Search, RanksAndSifts) {
  EXPECT_EQ(value_of("TOPK_V2(float32[4]{1, 7, 3, 7}, 3)", 2), "float32[3]{7, 7, 3} int32[3]{1, 3, 2}");
  EXPECT_EQ(value_of("WHERE(bool[2, 2]{0, 1, 1, 0})"), "int64[2, 2]{0, 1, 1, 0}");
  EXPECT_EQ(value_of("UNIQUE([5, 2, 5, 1])", 2), "int32[3]{5, 2, 1} int32[4]{0, 1, 0, 2}");
  EXPECT_EQ(type_of("input x: bool[2, 3]; WHERE(x) -> int64[6, 2]"), "int64[?, 2]");
  EXPECT_TRUE(mentions(refusal_of("TOPK_V2(float32[2], 3)", 2), "2 must be at least 3"));
}

TEST(Search, SuppressesOverlappingBoxes) {
  EXPECT_EQ(value_of(with_boxes("NON_MAX_SUPPRESSION_V4(boxes, scores, 3, 0.4, 0.0)"), 2),
            "int32[3]{1, 2, 0} int32[]{2}");
  EXPECT_EQ(value_of(with_boxes("NON_MAX_SUPPRESSION_V5(boxes, scores, 3, 0.6, 0.0, 0.5)"), 3),
            "int32[3]{1, 2, 0} float32[3]{0.9, 0.7, 0.623} int32[]{3}");
}

TEST(Search, PutsABoundaryInTheBucketAboveIt) {
  EXPECT_EQ(value_of("BUCKETIZE(float32[3]{-1, 0, 9}) boundaries=[0, 5]"), "int32[3]{0, 1, 2}");
}

}  // namespace
}  // namespace circlet
