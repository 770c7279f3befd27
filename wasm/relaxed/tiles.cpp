// The float products' innermost loops again, with relaxed SIMD's fused multiply-add. An engine that lacks it refuses
// any module that has it, so they are a module of their own, which works on the core's memory.
#include <algorithm>
#include <cstring>

#include "kernels/loops.h"

#define HWY_COMPILE_ONLY_STATIC
// clang-format off: each needs those before it.
#include <hwy/highway.h>

#include "kernels/loops/vectors-inl.h"
#include "kernels/loops/products-inl.h"
// clang-format on

namespace circlet::HWY_NAMESPACE {

static_assert(kTileRows == 4 && kPanelVectors == 2);

#define EXPORT_TILE(rows, vectors)                                                                                    \
  [[clang::export_name(#rows "x" #vectors)]] void tile_##rows##_##vectors(const PanelProduct& task,                   \
                                                                          const ptrdiff_t* starts, std::byte* tile) { \
    sum_tile<Words::Floats, rows, vectors>(task, starts, tile);                                                       \
  }
EXPORT_TILE(1, 1)
EXPORT_TILE(1, 2)
EXPORT_TILE(4, 1)
EXPORT_TILE(4, 2)

}  // namespace circlet::HWY_NAMESPACE
