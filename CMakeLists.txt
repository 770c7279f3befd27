cmake_minimum_required(VERSION 3.28)
file(READ package.json manifest)
string(JSON version GET "${manifest}" version)
project(circlet VERSION ${version} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CIRCLET_TOOLCHAIN "" CACHE PATH "The conda prefix that scripts/toolchain.mjs installs")
option(CIRCLET_FUZZERS "Build the libFuzzer targets; the flags must have -fsanitize=fuzzer-no-link" OFF)

# No fused multiply-adds, so that folded constants agree between the native and the WASM build.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-missing-designated-field-initializers
                    -Werror=return-type -ffp-contract=off)

# Otherwise FlexBuffers needs a symbol of the compiled library.
add_compile_definitions(FLATBUFFERS_LOCALE_INDEPENDENT=0)

# The libraries are header-only. Linking them into one folder keeps the prefix's native headers from Emscripten.
set(libraries ${CMAKE_BINARY_DIR}/libraries)
file(MAKE_DIRECTORY ${libraries})
foreach(library boost hwy flatbuffers nlohmann CLI eigen3/Eigen eigen3/unsupported)
  cmake_path(GET library FILENAME name)
  file(CREATE_LINK ${CIRCLET_TOOLCHAIN}/include/${library} ${libraries}/${name} SYMBOLIC)
endforeach()

# Instantiating the same templates is most of the work of compiling a file, so each folder is compiled as one unit.
# Names in anonymous namespaces must therefore differ within a folder.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

# Parsed once for all units. clang-tidy does without, and so finds a missing #include.
set(common_headers algorithm array charconv cmath deque functional list map memory numeric optional ranges set span
                   string unordered_map unordered_set variant vector nlohmann/json.hpp)
list(TRANSFORM common_headers REPLACE ".+" "<\\0>")
# Lets ccache reuse a precompiled header.
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")

add_subdirectory(core)
if(EMSCRIPTEN)
  add_subdirectory(wasm)
else()
  add_subdirectory(tests)
endif()
