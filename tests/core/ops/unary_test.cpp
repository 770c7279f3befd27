#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Unary, ComputesFunctions) {
  EXPECT_EQ(value_of("ROUND(float32[4]{0.5, 1.5, -2.5, 2.6})"), "float32[4]{0, 2, -2, 3}");
  EXPECT_EQ(value_of("LOGISTIC(float32[3]{-200, 1, 200})"), "float32[3]{0, 0.7311, 1}");
  EXPECT_EQ(value_of("GELU(float32[9]{-1, 0, 1, 2, 3, 4, 5, 6, -1})"),
            "float32[9]{-0.1587, 0, 0.8413, 1.954, 2.996, 4, 5, 6, -0.1587}");
  EXPECT_EQ(value_of("GELU(float32[1]{1}) approximate=true"), "float32[1]{0.8412}");
  EXPECT_EQ(value_of("CUSTOM:Erf(float32[2]{-0.5, 9})"), "float32[2]{-0.5205, 1}");
  EXPECT_EQ(value_of("HARD_SWISH(float32[5]{-4, -1.5, 0, 1.5, 4})"), "float32[5]{0, -0.375, 0, 1.125, 4}");
  EXPECT_EQ(value_of("LEAKY_RELU(float32[2]{-2, 2}) alpha=0.1"), "float32[2]{-0.2, 2}");
  EXPECT_EQ(value_of("ELU(float32[2]{-1, 1})"), "float32[2]{-0.6321, 1}");
  EXPECT_EQ(value_of("SIGN([-5, 0, 5])"), "int32[3]{-1, 0, 1}");
  EXPECT_EQ(value_of("FAKE_QUANT(float32[3]{-1, 1.4, 9}) min=0 max=3 num_bits=2"), "float32[3]{0, 1, 3}");
}

TEST(Unary, RefusesTypesThatItHasNoMeaningFor) {
  EXPECT_TRUE(mentions(refusal_of("SQRT([4])"), "cannot run SQRT on int32"));
}

TEST(Convert, ChangesTheElementType) {
  EXPECT_EQ(value_of("CAST(float32[3]{-1.9, 0.4, 1.9}) out_data_type=INT32"), "int32[3]{-1, 0, 1}");
  EXPECT_EQ(value_of("CAST(float32[2]{0, 0.4}) out_data_type=BOOL"), "bool[2]{0, 1}");
  EXPECT_EQ(value_of("DEQUANTIZE(int8[2, 2] scale=[0.5, 2] zero_point=[0, 1] axis=1 {1, 2, 3, 4})"),
            "float32[2, 2]{0.5, 2, 1.5, 6}");
  EXPECT_EQ(value_of("QUANTIZE(float32[4]{-0.25, 0.25, 1, 99}) -> int8 scale=[0.5] zero_point=[3]"),
            "int8[4]{2, 4, 5, 127}");
  EXPECT_EQ(value_of("BITCAST([258]) -> uint8"), "uint8[1, 4]{2, 1, 0, 0}");
}

}  // namespace
}  // namespace circlet
