#include "support/text.h"

#include <gtest/gtest.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <random>

namespace circlet {
namespace {

template <class Real>
void expect_text_of_to_chars(Real number) {
  std::array<char, 64> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  EXPECT_EQ(to_text(number), std::string_view(digits.data(), end));
}

TEST(Text, WritesNumbersAsTheStandardLibraryDoes) {
  for (const double number : {0.0, -0.0, 1.0, 0.1, 1e-5, 1e-4, 1000.0, 1e5, 123456789.0, 1e23, -HUGE_VAL}) {
    expect_text_of_to_chars(number);
    expect_text_of_to_chars(static_cast<float>(number));
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 5000; ++i) {
    expect_text_of_to_chars(std::bit_cast<double>(random()));
    expect_text_of_to_chars(std::bit_cast<float>(static_cast<uint32_t>(random())));
  }
}

}  // namespace
}  // namespace circlet
