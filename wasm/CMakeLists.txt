# Two programs from one core: `core` for the API's workers, and the `circlet` command for Node.
file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
add_executable(core ${binding_sources})
compile_by_folder(core)
target_link_libraries(core PRIVATE circlet_core embind)
target_link_options(core PRIVATE -sMODULARIZE -sEXPORT_NAME=createCore -sENVIRONMENT=web,worker -sFILESYSTEM=0
                    -sINCOMING_MODULE_JS_API=instantiateWasm)
add_library(command_host OBJECT command/onnx_runtime.cpp bindings/arrays.cpp bindings/host.cpp bindings/runtime_jobs.cpp)
set_target_properties(command_host PROPERTIES UNITY_BUILD ON)
target_link_libraries(command_host PRIVATE circlet_core)
target_link_libraries(circlet PRIVATE command_host embind)
target_link_options(circlet PRIVATE -sENVIRONMENT=node -sNODERAWFS -sEXIT_RUNTIME)

add_library(relaxed_tiles OBJECT relaxed/tiles.cpp)
target_link_libraries(relaxed_tiles PRIVATE circlet_core)
target_compile_options(relaxed_tiles PRIVATE -O2 -mrelaxed-simd)
add_custom_command(
  OUTPUT relaxed.wasm
  COMMAND ${CIRCLET_TOOLCHAIN}/bin/wasm-ld --no-entry --import-memory --strip-all $<TARGET_OBJECTS:relaxed_tiles> -o relaxed.wasm
  DEPENDS relaxed_tiles $<TARGET_OBJECTS:relaxed_tiles>)
add_library(relaxed_loader OBJECT relaxed/loader.cpp relaxed.wasm)
target_link_libraries(relaxed_loader PRIVATE circlet_core)
target_compile_options(relaxed_loader PRIVATE --embed-dir=${CMAKE_CURRENT_BINARY_DIR} -Wno-c23-extensions)

# The stack lies first in memory, so that an overflow traps and cannot corrupt data. No pointer wraps around into
# it, so Binaryen may fold additions into the offsets of loads and stores.
foreach(program core circlet)
  target_link_libraries(${program} PRIVATE relaxed_loader)
  target_link_options(${program} PRIVATE -Oz -fwasm-exceptions -msimd128 -Wno-version-check -sDYNAMIC_EXECUTION=0
                      -sALLOW_TABLE_GROWTH -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=4MB
                      -Wl,--stack-first -sBINARYEN_EXTRA_PASSES=--low-memory-unused,-ocimfs=20)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR} SUFFIX .cjs)
endforeach()

# gzip sees only 32 kB at a time. It does 5% better if functions stay apart (-ocimfs), and if those of like names, which
# are alike, lie together.
target_link_options(core PRIVATE --profiling-funcs)
set(features bulk-memory exception-handling multivalue mutable-globals nontrapping-float-to-int reference-types sign-ext simd)
list(TRANSFORM features PREPEND --enable-)
add_custom_command(
  TARGET core POST_BUILD
  COMMAND $ENV{EM_BINARYEN_ROOT}/bin/wasm-opt ${features} --low-memory-unused -ocimfs=20 -Oz --reorder-functions-by-name
          --strip-debug ${CMAKE_BINARY_DIR}/core.wasm -o ${CMAKE_BINARY_DIR}/core.wasm)

# The download must stay small, so only the loops over elements are compiled for speed.
set(core ${PROJECT_SOURCE_DIR}/core)
file(GLOB hot_sources CONFIGURE_DEPENDS ${core}/kernels/*.cpp ${core}/kernels/loops/*.cpp ${core}/ir/constants/recipe*.cpp)
list(APPEND hot_sources ${core}/ir/constants/product.cpp ${core}/ops/activation.cpp)
foreach(family binary conv matmul normalize pool reduce resize unary)
  list(APPEND hot_sources ${core}/ops/families/${family}.cpp)
endforeach()
set_source_files_properties(${hot_sources} TARGET_DIRECTORY circlet_core PROPERTIES COMPILE_OPTIONS -O2
                            SKIP_PRECOMPILE_HEADERS ON)
