#include "quantize/moments.h"

#include "passes/compare.h"

namespace circlet::quantize {
namespace {

TEST(Moments, OfTwoSharesAddUpToThoseOfAllSamples) {
  constexpr int64_t kRows = 40;
  constexpr int64_t kFeatures = 6;
  const auto model = parse_model("input x: float32[40, 6]\ny = FULLY_CONNECTED(x, float32[2, 6], _)\noutput y");
  const Node& layer = *model->main().schedule().front();
  std::minstd_rand random;
  // The shares have means far apart, so each takes off other shifts.
  const auto sample = [&](float mean) {
    std::vector<float> values(kRows * kFeatures);
    for (float& value : values) value = std::normal_distribution<float>(mean, 2)(random);
    return Array::of(values, {kRows, kFeatures});
  };
  Moments all(layer, 3);
  Moments sum(layer, 3);
  for (const float mean : {-3.0F, 10.0F}) {
    Moments share(layer, 3);
    for (const Array& data : {sample(mean), sample(mean + 1)}) {
      all.add(layer, data, kRows, random);
      share.add(layer, data, kRows, random);
    }
    Parcel parcel;
    parcel.carry(share);
    Moments received(layer, 3);
    Parcel(std::move(parcel).bytes()).carry(received);
    sum.add(received);
  }
  ASSERT_EQ(sum.rows(), 4 * kRows);
  for (int64_t feature = 0; feature < kFeatures; ++feature) {
    EXPECT_NEAR(sum.mean(feature), all.mean(feature), 1e-5);
    const int64_t block = feature / 3;
    for (int64_t other = 0; other < 3; ++other) {
      EXPECT_NEAR(sum.covariance(sum.blocks()[block], feature % 3, other),
                  all.covariance(all.blocks()[block], feature % 3, other), 1e-3);
    }
  }
}

}  // namespace
}  // namespace circlet::quantize
