// Functions of one tensor, element by element.
#include <cmath>

#include "kernels/parallel.h"
#include "kernels/vector_math.h"
#include "ops/families/elementwise.h"

namespace circlet::ops {
namespace {

using Loop = void (*)(const float*, float*, ptrdiff_t);

Prepared map_of(const KernelCall& op, const std::function<void(const float*, float*, ptrdiff_t)>& loop) {
  return [loop, dims = op.result_dims()](std::span<Array> operands) {
    Array result = room_for_result(operands, DType::FLOAT32, dims);
    const float* from = operands[0].data<float>();
    float* to = result.data<float>();
    parallel_for(static_cast<ptrdiff_t>(result.count()), /*cycles=*/0.5,
                 [&](ptrdiff_t begin, ptrdiff_t end) { loop(from + begin, to + begin, end - begin); });
    return result;
  };
}

Arrays mapped(const KernelCall& op, const std::function<void(const float*, float*, ptrdiff_t)>& loop) {
  Array x = op.floats(0);
  return map_of(op, loop)(std::span(&x, 1));
}

bool maps_floats(const KernelCall& op) {
  return op.input().dtype() == DType::FLOAT32 && op.results[0].dtype == DType::FLOAT32;
}

template <Loop loop>
Prepared prepare_map(const KernelCall& op) {
  return maps_floats(op) ? map_of(op, loop) : nullptr;
}

template <class Function>
Arrays each_float(const KernelCall& op, Function function) {
  return mapped(
      op, [=](const float* from, float* to, ptrdiff_t count) { std::transform(from, from + count, to, function); });
}

template <auto function>
void each(const float* from, float* to, ptrdiff_t count) {
  std::transform(from, from + count, to, function);
}

constexpr int kNoUpperLimit = INT32_MAX;

template <int low, int high>
void clamp_loop(const float* from, float* to, ptrdiff_t count) {
  map_clamp(from, to, count, {.low = low, .high = high == kNoUpperLimit ? Clamp().high : static_cast<float>(high)});
}

Arrays either(const KernelCall& op, Loop on_floats, int64_t (*on_integers)(int64_t)) {
  if (op.input().dtype() == DType::FLOAT32) return mapped(op, on_floats);
  const Array x = op.array(0, DType::INT64);
  Array result = op.allocate(DType::INT64);
  std::transform(x.data<int64_t>(), x.data<int64_t>() + x.count(), result.data<int64_t>(), on_integers);
  return result;
}

// An operator on real numbers.
Entry real(OpKey op, Kernel kernel, QuantizationTraits quantization = {}, Prepare prepare = nullptr) {
  return elementwise({.op = op,
                      .shape = same_as_input,
                      .evaluator = with_prepare(reals(kernel), prepare),
                      .quantization = quantization});
}

template <Loop loop>
Entry real(OpKey op, QuantizationTraits quantization = {}) {
  return real(op, [](const KernelCall& call) { return mapped(call, loop); }, quantization, prepare_map<loop>);
}

// An operator that takes integers too.
template <Loop on_floats, auto on_integers>
Entry number(Op op, QuantizationTraits quantization = {}) {
  const Kernel kernel = [](const KernelCall& call) { return either(call, on_floats, on_integers); };
  return elementwise({.op = op,
                      .shape = same_as_input,
                      .evaluator = with_prepare(numbers(kernel), prepare_map<on_floats>),
                      .quantization = quantization});
}

Loop gelu_loop(const KernelCall& op) {
  return loops().map(op.option<bool>("approximate") ? MapKind::TanhGelu : MapKind::Gelu);
}
Arrays gelu(const KernelCall& op) { return mapped(op, gelu_loop(op)); }
Prepared prepare_gelu(const KernelCall& op) { return maps_floats(op) ? map_of(op, gelu_loop(op)) : nullptr; }

Arrays leaky_relu(const KernelCall& op) {
  return each_float(op, [alpha = op.option<float>("alpha")](float x) { return x > 0 ? x : x * alpha; });
}

// Rounds to one of 2^bits levels, whose range is shifted so that 0 is among them.
Arrays fake_quant(const KernelCall& op) {
  const auto low = op.option<float>("min");
  const float levels = std::exp2(static_cast<float>(op.option("num_bits"))) - (op.option<bool>("narrow_range") ? 2 : 1);
  const float step = (op.option<float>("max") - low) / levels;
  const float zero = Clamp{0, levels}(std::round(-low / step));
  const Clamp range{-zero * step, (levels - zero) * step};
  return each_float(op, [=](float x) { return std::round((range(x) - range.low) * (1 / step)) * step + range.low; });
}

constexpr auto kSame = [](int64_t x) { return x; };
constexpr auto kSign = []<class T>(T x) {
  if (x > 0) return T{1};
  if (x < 0) return T{-1};
  return x;  // A zero keeps its sign, and a NaN stays one.
};
constexpr auto kSquare = [](auto x) { return wrapping_mul(x, x); };
constexpr auto kNot = []<class T>(T x) { return static_cast<T>(x == 0); };

const Family kUnaryFamily{
    number<each<[](float x) { return std::abs(x); }>, [](int64_t x) { return wrapping_mul(x, kSign(x)); }>(Op::ABS,
                                                                                                           kMayRescale),
    number<each<[](float x) { return -x; }>, [](int64_t x) { return wrapping_mul(x, int64_t{-1}); }>(Op::NEG,
                                                                                                     kMayRescale),
    number<each<kSign>, kSign>(Op::SIGN),
    number<map_floats<MapKind::Square>, kSquare>(Op::SQUARE),
    number<each<kNot>, kNot>(Op::LOGICAL_NOT),
    number<each<[](float x) { return std::floor(x); }>, kSame>(Op::FLOOR),
    number<each<[](float x) { return std::ceil(x); }>, kSame>(Op::CEIL),
    number<each<[](float x) { return std::nearbyint(x); }>, kSame>(Op::ROUND),
    number<clamp_loop<0, kNoUpperLimit>, [](int64_t x) { return std::max<int64_t>(x, 0); }>(Op::RELU,
                                                                                            {.kernel = Clamps}),
    real<clamp_loop<0, 6>>(Op::RELU6, {.kernel = Clamps}),
    real<clamp_loop<0, 1>>(Op::RELU_0_TO_1, {.optional_kernel = Clamps}),
    real<clamp_loop<-1, 1>>(Op::RELU_N1_TO_1, {.optional_kernel = Clamps}),
    real<map_floats<MapKind::Sqrt>>(Op::SQRT, kMayRescale),
    real<map_floats<MapKind::Rsqrt>>(Op::RSQRT, kMayRescale),
    real<each<[](float x) { return std::sin(x); }>>(Op::SIN, kMayRescale),
    real<each<[](float x) { return std::cos(x); }>>(Op::COS, kMayRescale),
    real<each<[](float x) { return std::log(x); }>>(Op::LOG, kMayRescale),
    real<each<[](float x) { return std::exp(x); }>>(Op::EXP, kMayRescale),
    real<each<[](float x) { return x < 0 ? std::expm1(x) : x; }>>(Op::ELU, kMayRescale),
    real<map_floats<MapKind::Tanh>>(Op::TANH, {.kernel = FixedScale, .scale = 1.0F / 128, .zero_point = 0}),
    real<map_floats<MapKind::Logistic>>(Op::LOGISTIC,
                                        {.kernel = FixedScale, .scale = 1.0F / 256, .zero_point = INT8_MIN}),
    real<map_floats<MapKind::HardSwish>>(Op::HARD_SWISH, kMayRescale),
    real<map_floats<MapKind::Erf>>("Erf"),
    real<map_floats<MapKind::Erf>>("FlexErf"),
    real(Op::GELU, gelu, kMayRescale, prepare_gelu),
    real(Op::LEAKY_RELU, leaky_relu, {.kernel = Rescales}),
    real(Op::FAKE_QUANT, fake_quant),
};

}  // namespace
}  // namespace circlet::ops
