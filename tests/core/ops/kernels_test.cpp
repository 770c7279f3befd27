// The blocked and vectorized loops against the definitions, on seeded random sizes that leave every kind of remainder,
// for each instruction set that this processor has.
#include <atomic>
#include <map>
#include <random>
#include <ranges>

#include "kernels/convolution.h"
#include "kernels/parallel.h"
#include "ops/checks.h"
#include "run/executor.h"
#include "verify/compare.h"

namespace circlet {
namespace {

using namespace std::string_literals;

class Kernels : public testing::TestWithParam<const Loops*> {
 protected:
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }

 private:
  std::mt19937 engine_{1};
  UsingLoops chosen_{*GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Each, Kernels, testing::ValuesIn(available_loops()),
                         [](const auto& loops) { return std::string(loops.param->name); });

std::vector<float> operand(const Model& model, size_t index) {
  return model.main().outputs()[0].value.producer()->input(index).constant()->to_vector<float>();
}

struct Geometry {
  int64_t size, taps, stride, dilation;
  bool same;

  int64_t steps() const { return ((same ? size : size - (taps - 1) * dilation) + stride - 1) / stride; }
  int64_t place(int64_t step, int64_t tap) const {
    return step * stride + tap * dilation -
           std::max<int64_t>((steps() - 1) * stride + (taps - 1) * dilation + 1 - size, 0) / 2;
  }
};

TEST_P(Kernels, ConvolutionsMatchTheirDefinition) {
  for (int round = 0; round < 120; ++round) {
    const bool same = round % 2 == 0;
    const bool depthwise = round % 3 == 0;
    const auto geometry = [&] {
      return Geometry{between(same ? 1 : 5, 9), between(1, 3), between(1, 3), between(1, 2), same};
    };
    const Geometry y = geometry();
    const Geometry x = geometry();
    const int64_t groups = depthwise ? between(1, 23) : between(1, 2);
    const int64_t inputs = depthwise ? 1 : between(1, 6);
    const int64_t outputs = between(1, depthwise ? 2 : round % 5 == 0 ? 90 : 9);
    const Dims filter =
        depthwise ? Dims{1, y.taps, x.taps, groups * outputs} : Dims{groups * outputs, y.taps, x.taps, inputs};
    const std::string text =
        cat(depthwise ? "DEPTHWISE_" : "", "CONV_2D(float32", Dims{2, y.size, x.size, groups * inputs}, ", float32",
            filter, ", float32[", groups * outputs, "]) padding=", same ? "SAME" : "VALID", " stride_h=", y.stride,
            " stride_w=", x.stride, " dilation_h_factor=", y.dilation, " dilation_w_factor=", x.dilation);
    const auto model = model_of(text);
    const std::vector<float> image = operand(*model, 0);
    const std::vector<float> weights = operand(*model, 1);
    const std::vector<float> bias = operand(*model, 2);

    const Dims dims{2, y.steps(), x.steps(), groups * outputs};
    const Dims strides = strides_of(dims);
    std::vector<float> expected;
    for (int64_t i = 0; i < element_count(dims); ++i) {
      const int64_t channel = i % dims[3];
      float sum = bias[channel];
      for (int64_t term = 0; term < y.taps * x.taps * inputs; ++term) {
        const int64_t row = y.place(i / strides[1] % dims[1], term / inputs / x.taps);
        const int64_t column = x.place(i / strides[2] % dims[2], term / inputs % x.taps);
        if (row < 0 || row >= y.size || column < 0 || column >= x.size) continue;
        const int64_t pixel = (i / strides[0] * y.size + row) * x.size + column;
        sum += image[(pixel * groups + channel / outputs) * inputs + term % inputs] *
               weights[depthwise ? term * dims[3] + channel : channel * y.taps * x.taps * inputs + term];
      }
      expected.push_back(sum);
    }
    EXPECT_LT(compare(Array::of(expected, dims), run(*model, {})[0]).error(), 1e-5) << text;
  }
}

TEST_P(Kernels, MatrixProductsMatchTheirDefinition) {
  for (int round = 0; round < 40; ++round) {
    const int64_t rows = between(1, round % 4 == 0 ? 300 : 9);
    const int64_t columns = between(1, 140);
    const int64_t depth = between(1, round % 5 == 0 ? 1200 : 20);
    const bool transposed = round % 2 == 0;
    const std::string text =
        cat("BATCH_MATMUL(float32", Dims{rows, depth}, ", float32",
            transposed ? Dims{columns, depth} : Dims{depth, columns}, ") adjoint_rhs=", transposed ? 1 : 0);
    const auto model = model_of(text);
    const std::vector<float> a = operand(*model, 0);
    const std::vector<float> b = operand(*model, 1);
    std::vector<float> expected(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i) {
      for (int64_t k = 0; k < depth; ++k)
        expected[i] += a[i / columns * depth + k] * b[transposed ? i % columns * depth + k : k * columns + i % columns];
    }
    EXPECT_LT(compare(Array::of(expected, {rows, columns}), run(*model, {})[0]).error(), 1e-5) << text;
  }
}

TEST_P(Kernels, BroadcastingMatchesSpreadingEachOperandFirst) {
  for (int round = 0; round < 150; ++round) {
    Dims dims(between(1, 4));
    for (int64_t& size : dims) size = between(1, 6);
    dims[between(0, std::ssize(dims) - 1)] = between(1, round % 3 == 0 ? 1500 : 40);
    Dims sides[2] = {dims, dims};
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (const int64_t side = between(0, 2); side < 2) sides[side][axis] = 1;
    }
    const std::string dtype = round % 2 == 0 ? "float32" : "int32";
    const std::string operands = cat("a = ", dtype, sides[0], "; b = ", dtype, sides[1], "; ");
    const Array spread = run(
        *model_of(cat(operands, "c = BROADCAST_TO(a, ", dims, "); d = BROADCAST_TO(b, ", dims, "); SUB(c, d)")), {})[0];
    EXPECT_EQ(compare(spread, run(*model_of(operands + "SUB(a, b)"), {})[0]).error(), 0) << operands;
  }
}

// The sums are multiplied by 2^-9, and a tie goes upwards.
TEST_P(Kernels, IntegerProductsAreExact) {
  for (int round = 0; round < 60; ++round) {
    const int64_t rows = between(1, 20), columns = between(1, 90), depth = between(1, 70);
    const bool is_signed = round % 2 == 0, weights_fit_bytes = round % 3 != 0;
    const int32_t low = is_signed ? INT8_MIN : 0;
    const auto any_byte = [&] { return low + static_cast<int32_t>(between(0, 255)); };
    const ByteLayer layer{.data = {is_signed, any_byte()},
                          .result = {.form = {is_signed, any_byte()}, .low = low + 3, .high = low + 250},
                          .weights_fit_bytes = weights_fit_bytes};
    std::vector<int32_t> image(rows * depth), biases(columns);
    std::vector<int16_t> weights(columns * depth);
    std::ranges::generate(image, any_byte);
    std::ranges::generate(biases, [&] { return between(-9999, 9999); });
    std::ranges::generate(weights, [&] { return weights_fit_bytes ? between(-128, 127) : between(-255, 255); });

    std::vector<uint8_t> expected, actual(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i) {
      int32_t sum = biases[i % columns];
      for (int64_t k = 0; k < depth; ++k)
        sum += (image[i / columns * depth + k] - layer.data.zero_point) * weights[i % columns * depth + k];
      const int32_t steps = (((sum + 1) >> 1) + 128) >> 8;
      expected.push_back(std::clamp(steps + layer.result.form.zero_point, layer.result.low, layer.result.high));
    }
    Convolution product(rows_as_image(rows, depth), columns, 1, {}, layer);
    const std::vector factors(columns, FixedFactor{.fraction = 1 << 30, .shift = 8});
    product.set_filters(0, columns, weights.data(), biases.data(), factors.data());
    product(std::vector<uint8_t>(image.begin(), image.end()).data(), actual.data());
    EXPECT_EQ(actual, expected) << "round " << round;
  }
}

// The conformance tests hold the best loops against LiteRT's.
TEST_P(Kernels, QuantizedOperatorsGiveTheSameBytesAsThePortableLoops) {
  for (int round = 0; round < 40; ++round) {
    const int64_t channels = between(1, 70);
    const std::string type =
        round % 2 == 0 ? "int8 scale=[0.02] zero_point=[-7]" : "uint8 scale=[0.02] zero_point=[99]";
    const std::string start =
        cat("f = float32", Dims{1, between(3, 9), between(3, 9), channels}, "; x = QUANTIZE(f) -> ", type,
            "; w = QUANTIZE(float32", Dims{1, 3, 3, channels}, ") -> ", type, "; ");
    const std::string window = cat(" padding=SAME stride_h=1 stride_w=", between(1, 2));
    for (const std::string& call :
         {"DEPTHWISE_CONV_2D(x, w, _)" + window, "MAX_POOL_2D(x) filter_height=2 filter_width=3" + window,
          "MEAN(x, [1, 2])"s, "MEAN(x, [3])"s, "LOGISTIC(x)"s, "ADD(x, x)"s, "MUL(x, x)"s,
          "m = MEAN(x, [1]) -> " + type + "; SUB(x, m)"}) {
      const auto model = model_of(cat(start, call, " -> ", type));
      const Array actual = run(*model, {})[0];
      const UsingLoops reference(portable_loops());
      EXPECT_TRUE(std::ranges::equal(actual.bytes(), run(*model, {})[0].bytes())) << start << call;
    }
  }
}

TEST_P(Kernels, FunctionsAreAsExactAsFloatsAllow) {
  const std::map<MapKind, double (*)(double)> definitions{
      {MapKind::Exp, [](double x) { return std::exp(x); }},
      {MapKind::Tanh, [](double x) { return std::tanh(x); }},
      {MapKind::Logistic, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {MapKind::Erf, [](double x) { return std::erf(x); }},
      {MapKind::Gelu, [](double x) { return x * (1 + std::erf(x / std::sqrt(2))) / 2; }},
  };
  std::vector<float> values{0, 1e-20F, NAN};
  for (int step = -8000; step <= 8000; ++step) values.push_back(static_cast<float>(step) / 99);
  std::vector<float> results(values.size());
  for (const auto& [kind, definition] : definitions) {
    loops().map(kind)(values.data(), results.data(), std::ssize(values));
    for (const auto [x, y] : std::views::zip(values, results)) {
      ASSERT_EQ(std::isnan(y), std::isnan(x));
      const double allowed = 1e-6 * std::abs(definition(x)) + (kind == MapKind::Gelu ? 4e-7 : 0);
      if (!std::isnan(x)) ASSERT_NEAR(y, definition(x), allowed) << static_cast<int>(kind) << " of " << x;
    }
  }
}

TEST(Threads, CoverARangeOnceAndPassOnAFailure) {
  for (const ptrdiff_t count : {0, 1, 2, 7, 1000}) {
    std::vector<std::atomic<int>> visits(count);
    parallel_for(count, 1e6, [&](ptrdiff_t begin, ptrdiff_t end) {
      // A loop within a loop runs on its own thread.
      parallel_for(end - begin, 1e6, [&](ptrdiff_t first, ptrdiff_t last) {
        for (ptrdiff_t i = first; i < last; ++i) ++visits[begin + i];
      });
    });
    EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), count);
  }
  const auto fail_at_the_end = [](ptrdiff_t, ptrdiff_t end) {
    if (end == 100) fail("too far");
  };
  EXPECT_EQ(error_of([&] { parallel_for(100, 1e6, fail_at_the_end); }), "too far");
}

}  // namespace
}  // namespace circlet
