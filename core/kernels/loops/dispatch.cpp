// Highway includes this file again for each instruction set. The choice among them is made here, so that its library
// need not be linked.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/loops.h"

#define HWY_HEADER_ONLY
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/loops/dispatch.cpp"
// clang-format off: each needs those before it.
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

#include "kernels/loops/vectors-inl.h"
#include "kernels/loops/bytes-inl.h"
#include "kernels/loops/functions-inl.h"
#include "kernels/loops/pairs-inl.h"
#include "kernels/loops/products-inl.h"
#include "kernels/loops/windows-inl.h"
// clang-format on

namespace circlet::HWY_NAMESPACE {

const Loops kLoops{.name = hwy::TargetName(HWY_TARGET),
                   .lanes = kWordLanes,
                   .panel_width = kPanelVectors * kWordLanes,
                   .tile_rows = kTileRows,
                   .has_byte_products = kHasByteProducts,
                   .multiply_panel = multiply_panel,
                   .add_dot_products = add_dot_products,
                   .slide = slide,
                   .pair_up = pair_up,
                   .map = map_loop,
                   .clamp = clamp_all,
                   .sum = sum_all,
                   .largest = largest_of_all,
                   .softmax = softmax_row,
                   .sum_columns = sum_columns,
                   .sum_byte_columns = sum_byte_columns,
                   .quantize = quantize_all,
                   .dequantize = dequantize_all,
                   .widen = widen_all,
                   .make_unsigned = make_all_unsigned,
                   .look_up = look_all_up};

}  // namespace circlet::HWY_NAMESPACE

#if HWY_ONCE
namespace circlet {
namespace {

#ifdef __EMSCRIPTEN__
// Null where the engine lacks relaxed SIMD.
const Loops* fused_loops() {
  namespace plain = HWY_NAMESPACE;
  static_assert(plain::kPanelVectors == 2);
  static const std::array kWhole{fused_tile_loop(plain::kTileRows, 1), fused_tile_loop(plain::kTileRows, 2)};
  static const std::array kSingle{fused_tile_loop(1, 1), fused_tile_loop(1, 2)};
  static Loops fused = plain::kLoops;
  fused.name = "WASM_RELAXED";
  fused.multiply_panel = [](Words words, const PanelProduct& task) {
    const ptrdiff_t index = plain::vectors_of(task) - 1;
    if (words == Words::Floats)
      plain::multiply_tiles<Words::Floats>(task, kWhole[index], kSingle[index]);
    else
      plain::multiply_panel(words, task);
  };
  return kWhole[0] ? &fused : nullptr;
}
#endif

const Loops*& chosen_loops() {
  thread_local const Loops* chosen = available_loops().front();
  return chosen;
}

}  // namespace

const std::vector<const Loops*>& available_loops() {
  static const std::vector<const Loops*> kAvailable = [] {
    std::vector<const Loops*> all;
#if HWY_ARCH_X86_64
    // Every processor with these has the older extensions that Highway counts in too.
    const bool has_avx2 = __builtin_cpu_supports("x86-64-v3") && __builtin_cpu_supports("aes");
    const bool has_avx512 = has_avx2 && __builtin_cpu_supports("x86-64-v4");
    const bool has_vnni =
        __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("gfni");
    if (has_avx512 && has_vnni) all.push_back(&N_AVX3_DL::kLoops);
    if (has_avx512) all.push_back(&N_AVX3::kLoops);
    if (has_avx2) all.push_back(&N_AVX2::kLoops);
#elifdef __EMSCRIPTEN__
    if (const Loops* fused = fused_loops()) all.push_back(fused);
#endif
    all.push_back(&HWY_STATIC_DISPATCH(kLoops));
    return all;
  }();
  return kAvailable;
}

const Loops& loops() { return *chosen_loops(); }

UsingLoops::UsingLoops(const Loops& chosen) : before_(std::exchange(chosen_loops(), &chosen)) {}
UsingLoops::~UsingLoops() { chosen_loops() = before_; }

}  // namespace circlet
#endif
