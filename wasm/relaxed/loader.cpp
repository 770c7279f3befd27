// Puts the functions of tiles.cpp into the core's table, where the engine takes them.
#include <emscripten.h>

#include "kernels/loops.h"

// clang-format off
EM_JS_DEPS(relaxed, "$addFunction");
EM_JS(void*, relaxed_tile, (const void* start, size_t size, int rows, int vectors), {
  const bytes = HEAPU8.slice(start, start + size);
  if (!WebAssembly.validate(bytes)) return 0;
  const {exports} = new WebAssembly.Instance(new WebAssembly.Module(bytes), {env: {memory: wasmMemory}});
  return addFunction(exports[rows + 'x' + vectors]);
});
// clang-format on

namespace circlet {

TileLoop fused_tile_loop(int rows, int vectors) {
  static constexpr unsigned char kModule[] = {
#embed "relaxed.wasm"
  };
  return reinterpret_cast<TileLoop>(relaxed_tile(kModule, sizeof kModule, rows, vectors));
}

}  // namespace circlet
