#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Normalize, WorksAlongTheLastAxis) {
  EXPECT_EQ(value_of("SOFTMAX(float32[2, 2]{1000, 1001, 0, -1e9}) beta=1"), "float32[2, 2]{0.2689, 0.7311, 1, 0}");
  EXPECT_EQ(value_of("LOG_SOFTMAX(float32[2]{0, 1})"), "float32[2]{-1.313, -0.3133}");
  EXPECT_EQ(value_of("L2_NORMALIZATION(float32[2, 2]{3, 4, 0, 0})"), "float32[2, 2]{0.6, 0.8, 0, 0}");
  EXPECT_EQ(value_of("LOCAL_RESPONSE_NORMALIZATION(float32[3]{1, 2, 3}) radius=1 bias=1 alpha=1 beta=1"),
            "float32[3]{0.1667, 0.1333, 0.2143}");
  EXPECT_EQ(value_of("RMS_NORM(float32[1, 1, 2]{1, 7}, float32[2]{10, 1}) epsilon=0"), "float32[1, 1, 2]{2, 1.4}");
}

TEST(InstanceNorm, HasItsChannelsFirstOnlyAtRankThree) {
  EXPECT_EQ(value_of("INSTANCE_NORM(float32[1, 1, 2, 2]{1, 8, 3, 0}, float32[2]{1, 2}, float32[1]{10})"),
            "float32[1, 1, 2, 2]{9, 12, 11, 8}");
  EXPECT_EQ(value_of("INSTANCE_NORM(float32[1, 2, 2]{1, 8, 3, 0}, float32[2]{1, 2}, float32[1]{10})"),
            "float32[1, 2, 2]{9, 11, 12, 8}");
  EXPECT_TRUE(
      mentions(refusal_of("INSTANCE_NORM(float32[1, 2, 2, 3], float32[2], float32[3])"), "the number of channels"));
}

TEST(Rope, TurnsHalvesOrNeighbours) {
  EXPECT_EQ(value_of("ROPE(float32[1, 4]{1, 2, 3, 4}, float32[4]{1}, float32[4]{0})"), "float32[1, 4]{-3, -4, 1, 2}");
  EXPECT_EQ(value_of("ROPE(float32[1, 4]{1, 2, 3, 4}, float32[4]{1}, float32[4]{0}) mode=GPT_J"),
            "float32[1, 4]{-2, 1, -4, 3}");
}

TEST(Signal, TransformsRealValues) {
  EXPECT_EQ(value_of("z = RFFT2D(float32[1, 3]{1, 2, 3}, [1, 4]); REAL(z)"), "float32[1, 3]{6, -2, 2}");
  EXPECT_EQ(value_of("z = RFFT2D(float32[1, 3]{1, 2, 3}, [1, 4]); IMAG(z)"), "float32[1, 3]{0, -2, 0}");
  EXPECT_EQ(value_of("z = RFFT2D(float32[2, 2]{1, 2, 3, 5}, [2, 2]); COMPLEX_ABS(z)"), "float32[2, 2]{11, 3, 5, 1}");
}

}  // namespace
}  // namespace circlet
