#include "ops/checks.h"

namespace circlet {
namespace {

TEST(Pool, LeavesOutThePadding) {
  EXPECT_EQ(value_of("AVERAGE_POOL_2D(float32[1, 1, 3, 1]{1, 2, 6}) padding=SAME filter_height=1 filter_width=2 "
                     "stride_h=1 stride_w=1"),
            "float32[1, 1, 3, 1]{1.5, 4, 6}");
  EXPECT_EQ(value_of("MAX_POOL_2D(float32[1, 1, 3, 1]{-1, -2, -6}) padding=SAME filter_height=1 filter_width=2 "
                     "stride_h=1 stride_w=1"),
            "float32[1, 1, 3, 1]{-1, -2, -6}");
  EXPECT_EQ(
      value_of(
          "MAX_POOL_2D(uint8[1, 1, 2, 1]{1, 200}) padding=SAME filter_height=1 filter_width=2 stride_h=1 stride_w=1"),
      "uint8[1, 1, 2, 1]{200, 200}");
  EXPECT_EQ(
      value_of(
          "L2_POOL_2D(float32[1, 1, 2, 1]{1, 7}) padding=SAME filter_height=1 filter_width=2 stride_h=1 stride_w=1"),
      "float32[1, 1, 2, 1]{5, 7}");
  EXPECT_TRUE(mentions(
      refusal_of("MAX_POOL_2D(float32[1, 1, 1, 1]) padding=VALID filter_height=1 filter_width=2 stride_h=1 stride_w=1"),
      "1 must be at least 2"));
}

TEST(Resize, PlacesPixelsAsItsOptionsSay) {
  EXPECT_EQ(value_of("RESIZE_BILINEAR(float32[1, 1, 2, 1]{0, 12}, [1, 4])"), "float32[1, 1, 4, 1]{0, 6, 12, 12}");
  EXPECT_EQ(value_of("RESIZE_BILINEAR(float32[1, 1, 2, 1]{0, 12}, [1, 4]) align_corners=true"),
            "float32[1, 1, 4, 1]{0, 4, 8, 12}");
  EXPECT_EQ(value_of("RESIZE_BILINEAR(float32[1, 1, 2, 1]{0, 12}, [1, 4]) half_pixel_centers=true"),
            "float32[1, 1, 4, 1]{0, 3, 9, 12}");
  EXPECT_EQ(value_of("RESIZE_NEAREST_NEIGHBOR(int32[1, 4, 1, 1]{1, 2, 3, 4}, [2, 1])"), "int32[1, 2, 1, 1]{1, 3}");
  EXPECT_EQ(value_of("RESIZE_NEAREST_NEIGHBOR(int32[1, 4, 1, 1]{1, 2, 3, 4}, [2, 1]) half_pixel_centers=true"),
            "int32[1, 2, 1, 1]{2, 4}");
}

}  // namespace
}  // namespace circlet
