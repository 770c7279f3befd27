cmake_minimum_required(VERSION 3.28)
file(READ package.json manifest)
string(JSON version GET "${manifest}" version)
project(circlet VERSION ${version} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CIRCLET_TOOLCHAIN "" CACHE PATH "The conda prefix that scripts/toolchain.mjs installs")
option(CIRCLET_PRECOMPILE "Precompile the standard library's headers" OFF)
option(CIRCLET_FUZZERS "Build the libFuzzer targets; the flags must have -fsanitize=fuzzer-no-link" OFF)

# No fused multiply-adds, so that folded constants agree between the native and the WASM build.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-missing-designated-field-initializers
                    -Werror=return-type -ffp-contract=off)

# Otherwise FlexBuffers needs a symbol of the compiled library.
add_compile_definitions(FLATBUFFERS_LOCALE_INDEPENDENT=0)

# The libraries are header-only. Linking them into one folder keeps the prefix's native headers from Emscripten.
set(libraries ${CMAKE_BINARY_DIR}/libraries)
file(MAKE_DIRECTORY ${libraries})
foreach(library boost flatbuffers nlohmann CLI eigen3/Eigen eigen3/unsupported)
  cmake_path(GET library FILENAME name)
  file(CREATE_LINK ${CIRCLET_TOOLCHAIN}/include/${library} ${libraries}/${name} SYMBOLIC)
endforeach()

add_subdirectory(core)
if(EMSCRIPTEN)
  add_subdirectory(wasm)
else()
  add_subdirectory(tests)
endif()

# Parsing these is most of the work of compiling a file.
if(CIRCLET_PRECOMPILE)
  set(headers algorithm array cmath cstring deque functional list map memory numeric optional ranges set span stdexcept
              string string_view unordered_map unordered_set utility variant vector flatbuffers/flatbuffers.h)
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(circlet_core PRIVATE ${headers})
  if(TARGET core_tests)
    target_precompile_headers(core_tests PRIVATE ${headers} <random> <gtest/gtest.h>)
  endif()
endif()
