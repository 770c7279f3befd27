#include "ops/checks.h"

namespace circlet {
namespace {

std::string with_cell(std::string_view text) {
  return cat("x = float32[1, 2, 1]{1, 2}; o = float32[1, 1]{0}; w = float32[1, 1]{1}; b = float32[1]{0}; ", text);
}

// With weights and biases of 0 every gate is 0.5. The candidate is tanh(x), so the cells are 0.3808 and 0.6724.
TEST(Lstm, CarriesItsCellFromStepToStep) {
  EXPECT_EQ(value_of(with_cell("UNIDIRECTIONAL_SEQUENCE_LSTM(x, o, o, w, o, o, o, o, o, _, _, _, b, b, b, b, _, _, o, "
                               "o) fused_activation_function=TANH")),
            "float32[1, 2, 1]{0.1817, 0.2933}");
  EXPECT_EQ(value_of(with_cell("UNIDIRECTIONAL_SEQUENCE_LSTM(x, _, o, w, o, _, o, o, o, _, _, _, _, b, b, b, w, "
                               "float32[1]{1}, o, o) cell_clip=1")),
            "float32[1, 2, 1]{1.25, 1.5}");
  EXPECT_TRUE(mentions(
      refusal_of(with_cell(
          "UNIDIRECTIONAL_SEQUENCE_LSTM(x, o, float32[2, 1], w, o, o, o, o, o, _, _, _, b, b, b, b, _, _, o, o)")),
      "input 2 has the shape [2, 1]"));
}

TEST(Lstm, RunsInBothDirections) {
  EXPECT_EQ(
      value_of(with_cell("BIDIRECTIONAL_SEQUENCE_LSTM(x, o, o, w, o, o, o, o, o, _, _, _, b, b, b, b, _, _, o, o, w, "
                         "o, o, o, o, o, _, _, _, b, b, b, b, _, _, o, o, o, o) merge_outputs=true time_major=false")),
      "float32[1, 2, 2]{0.25, 0.5, 0.625, 0.5}");
}

// Both gates are 0.5, so the state moves halfway to tanh(x + 0.5 * state).
TEST(Gru, ResetsAfterTheRecurrentProduct) {
  EXPECT_EQ(value_of("w = float32[3, 1]{0, 0, 1}; GRU(float32[2, 1, 1]{0.5, 0}, w, _, w, _, float32[1, 1]{1}) "
                     "return_sequences=true"),
            "float32[2, 1, 1]{0.8808, 0.6474}");
}

TEST(Svdf, WeighsItsMemoryOverTime) {
  EXPECT_EQ(value_of("SVDF(float32[1, 1]{2}, float32[2, 1]{1, 10}, float32[2, 2]{1, 2, 3, 4}, float32[1]{0.5}, "
                     "float32[1, 4]{9, 1, 9, 2}) rank=2"),
            "float32[1, 1]{91.5}");
}

TEST(Rnn, FeedsItsOutputBack) {
  const std::string rest =
      ", float32[1, 1]{1}, float32[1, 1]{2}, float32[1]{0.5}, float32[1, 1]{1}) fused_activation_function=RELU";
  EXPECT_EQ(value_of("RNN(float32[1, 1]{1}" + rest), "float32[1, 1]{3.5}");
  EXPECT_EQ(value_of("UNIDIRECTIONAL_SEQUENCE_RNN(float32[1, 3, 1]{1, -9, 2}" + rest), "float32[1, 3, 1]{3.5, 0, 2.5}");
}

}  // namespace
}  // namespace circlet
