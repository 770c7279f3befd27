#include "harness.h"
#include "ir/sizes/requirements.h"

namespace circlet {
namespace {

class ConditionsTest : public testing::Test {
 protected:
  std::string required() const {
    std::vector<std::string> texts;
    for (const Requirement& requirement : requirements(conditions.recorded())) texts.push_back(requirement.holds);
    return join(texts, "; ");
  }

  Conditions conditions;
  const Size h = Size::symbol("h");
  const Size w = Size::symbol("w");
};

TEST_F(ConditionsTest, TwoSkipConnectionsComeToOneDivisibility) {
  conditions.equal(ceil_div(h, 4) * 2, ceil_div(h, 2), "rows");
  EXPECT_EQ(conditions.equal(ceil_div(h, 2) * 2, h, "rows"), h);
  EXPECT_EQ(required(), "h % 4 == 0");
}

TEST_F(ConditionsTest, WindowsComeToOneMinimum) {
  conditions.at_least(h, 3, "rows");
  conditions.at_least(floor_div(h - 2, 2), 5, "rows");
  EXPECT_EQ(required(), "h >= 12");
}

TEST_F(ConditionsTest, APositionTableSetsAMaximum) {
  EXPECT_EQ(conditions.broadcast(h, min(h, 512), "positions"), h);
  EXPECT_EQ(required(), "h <= 512");
}

TEST_F(ConditionsTest, AFixedLayerAllowsARange) {
  conditions.equal(floor_div(h, 32) * w * 8, w * 56, "features");
  EXPECT_EQ(required(), "h >= 224; h <= 255");
}

TEST_F(ConditionsTest, ARunOfResiduesIsShownAsARange) {
  conditions.equal(ceil_div(h, 32) * 4, ceil_div(h, 8), "rows");
  EXPECT_EQ(required(), "(h + 7) % 32 < 8");
}

TEST_F(ConditionsTest, BroadcastingAllowsOne) {
  EXPECT_EQ(conditions.broadcast(h, 7, "rows"), 7);
  EXPECT_EQ(required(), "h in (1, 7)");
}

TEST_F(ConditionsTest, JointConditionsStayUnlessImplied) {
  conditions.equal(floor_div(h, 2) * 2, h, "rows");
  conditions.equal(h * w, floor_div(h * w, 2) * 2, "pixels");
  conditions.equal(h, w, "sides");
  EXPECT_EQ(required(), "h % 2 == 0; h == w");
}

TEST_F(ConditionsTest, WhatCannotHoldIsAnError) {
  EXPECT_EQ(error_of([&] { conditions.equal(h + 1, h, Subject::axis(2)); }), "axis 2: h + 1 and h must be equal");
  EXPECT_THROW(conditions.broadcast(3, 4, "rows"), Mismatch);
}

TEST_F(ConditionsTest, AMinimumHelpsLaterProofsOnlyWhereItBindsEveryRun) {
  conditions.at_least(w, 3, "columns");
  EXPECT_FALSE(always_at_least(w - 2, 1));
  conditions.unconditional = true;
  conditions.at_least(h, 3, "rows");
  EXPECT_TRUE(always_at_least((h - 2) * (h - 2), 1));
}

TEST(Widen, SettlesOnAGrowingSize) {
  Type carried{DType::FLOAT32, Shape{0, 4}, {}};
  EXPECT_TRUE(widen(carried, carried.with_shape(Shape{1, 4})));
  EXPECT_FALSE(widen(carried, carried.with_shape(Shape{(*carried.shape)[0] + 1, 4})));
  EXPECT_EQ(to_text(carried), "float32[?, 4]");
}

}  // namespace
}  // namespace circlet
