#include "ops/checks.h"

namespace circlet {
namespace {

TEST(FullyConnected, CutsItsInputIntoRows) {
  EXPECT_EQ(value_of("FULLY_CONNECTED(float32[1, 4]{1, 2, 3, 4}, float32[1, 2]{1, 10}, float32[1]{0.5})"),
            "float32[2, 1]{21.5, 43.5}");
  EXPECT_EQ(type_of("input x: float32[batch, length, 4]; FULLY_CONNECTED(x, float32[3, 4], _)"),
            "float32[batch * length, 3]");
  EXPECT_EQ(type_of("input x: float32[batch, length, 4]; FULLY_CONNECTED(x, float32[3, 4], _) keep_num_dims=true"),
            "float32[batch, length, 3]");
  EXPECT_TRUE(mentions(refusal_of("FULLY_CONNECTED(float32[1, 5], float32[3, 4], _)"), "5 and 4 must be equal"));
}

TEST(BatchMatMul, BroadcastsAndTransposes) {
  EXPECT_EQ(value_of("BATCH_MATMUL(float32[1, 2]{1, 2}, float32[2, 2, 1]{1, 10, 100, 1000})"),
            "float32[2, 1, 1]{21, 2100}");
  EXPECT_EQ(value_of("BATCH_MATMUL(float32[1, 2]{1, 2}, float32[3, 1]{1, 10, 100}) adjoint_lhs=true adjoint_rhs=true"),
            "float32[2, 3]{1, 10, 100, 2, 20, 200}");
  EXPECT_EQ(value_of("BATCH_MATMUL(float32[1, 0]{}, float32[0, 2]{})"), "float32[1, 2]{0, 0}");
  EXPECT_TRUE(
      mentions(refusal_of("BATCH_MATMUL(float32[2, 3], float32[4, 2])"), "the inner sizes of the matrices: 3 and 4"));
}

}  // namespace
}  // namespace circlet
