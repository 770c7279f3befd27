#include "ir/sizes/size.h"

#include <gtest/gtest.h>

#include <random>

#include "support/error.h"

namespace circlet {
namespace {

const Size kH = Size::symbol("h");
const Size kW = Size::symbol("w");

TEST(Size, HasOneFormForEqualDivisions) {
  EXPECT_EQ(to_text(floor_div(kH - 1, 2) + 1), "(h + 1) // 2");
  EXPECT_EQ(to_text(ceil_div(ceil_div(kH, 2), 2)), "(h + 3) // 4");
  EXPECT_EQ(floor_div(kH * 6 + 3, 3), kH * 2 + 1);
  EXPECT_EQ(floor_mod(kH * 4, 2), 0);
}

TEST(Size, DividesPolynomials) {
  EXPECT_EQ(floor_div((kH - 2) * (kW - 2) * 8, (kW - 2) * 2), (kH - 2) * 4);
  EXPECT_FALSE(exact_div(kH + 1, kH));
}

TEST(Size, PrintsWithPythonsPrecedence) {
  EXPECT_EQ(to_text(-floor_div(kH, 2)), "-(h // 2)");
  EXPECT_EQ(to_text(floor_div(kH, 2) * kW * 3), "3 * w * (h // 2)");
  EXPECT_EQ(to_text(floor_div(kH, kW * 2)), "h // (2 * w)");
}

TEST(Size, ProvesInequalities) {
  EXPECT_TRUE(always_at_least(kH, ceil_div(kH, 2)));
  EXPECT_EQ(max(kH, min(kH, 512)), kH);
  EXPECT_EQ(min(kH, INT64_MAX), kH);
  EXPECT_TRUE(never_equal(kH * 2, kW * 4 + 1));
  EXPECT_FALSE(always_at_least(kH, kW));
}

TEST(Size, FallsBackToAnUnknownWhenItGrowsOrOverflows) {
  Size size = kH;
  for (int i = 0; i < 200; ++i) size = floor_div(size * kW + 1, kH + i);
  EXPECT_FALSE(size.is_known());
  EXPECT_FALSE((Size(INT64_MAX) + 1).is_known());
  EXPECT_THROW(floor_div(kH, 0), Error);
}

// Builds the same random expression as a Size and as a plain integer.
struct Twin {
  Size size;
  int64_t number;
};

int64_t python_div(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

Twin random_twin(std::mt19937& random, int depth, int64_t h, int64_t w) {
  if (depth == 0 || random() % 6 == 0) {
    const int64_t constant = static_cast<int64_t>(random() % 13) - 4;
    return std::array<Twin, 3>{{{kH, h}, {kW, w}, {constant, constant}}}[random() % 3];
  }
  const Twin a = random_twin(random, depth - 1, h, w);
  const Twin b = random_twin(random, depth - 1, h, w);
  const int64_t divisor = 2 + static_cast<int64_t>(random() % 6);
  switch (random() % 9) {
    case 0:
      return {a.size + b.size, a.number + b.number};
    case 1:
      return {a.size - b.size, a.number - b.number};
    case 2:
      return {a.size * b.size, a.number * b.number};
    case 3:
      return {min(a.size, b.size), std::min(a.number, b.number)};
    case 4:
      return {max(a.size, b.size), std::max(a.number, b.number)};
    case 5:
      return {floor_div(a.size, divisor), python_div(a.number, divisor)};
    case 6:
      return {floor_mod(a.size, divisor), a.number - divisor * python_div(a.number, divisor)};
    case 7:
      return {ceil_div(a.size, divisor), -python_div(-a.number, divisor)};
    default:
      return b.number == 0 ? a : Twin{floor_div(a.size, b.size), python_div(a.number, b.number)};
  }
}

TEST(Size, AgreesWithPlainIntegers) {
  std::mt19937 random(7);
  int known = 0;
  for (int round = 0; round < 4000; ++round) {
    const int64_t h = 1 + static_cast<int64_t>(random() % 12);
    const int64_t w = 1 + static_cast<int64_t>(random() % 12);
    const Twin twin = random_twin(random, 4, h, w);
    SCOPED_TRACE(cat(twin.size, " at h=", h, " w=", w));
    const Interval range = bounds(twin.size);
    ASSERT_LE(range.low, twin.number);
    ASSERT_GE(range.high, twin.number);
    ASSERT_FALSE(never_equal(twin.size, twin.number));
    if (!twin.size.is_known()) continue;
    ++known;
    ASSERT_EQ(substitute(twin.size, [&](const Atom& atom) { return Size(atom.name == "h" ? h : w); }).value(),
              twin.number);
  }
  EXPECT_GT(known, 3900);
}

}  // namespace
}  // namespace circlet
