set(generated ${CMAKE_BINARY_DIR}/generated)
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/schema)
set(container ${CMAKE_CURRENT_SOURCE_DIR}/formats/circle/model.fbs)
set(flatc ${CIRCLET_TOOLCHAIN}/bin/flatc --cpp --cpp-std c++17 --scoped-enums -I ${schema} -o ${generated})
add_custom_command(
  OUTPUT ${generated}/enums_generated.h ${generated}/options_bfbs_generated.h ${generated}/model_generated.h
  COMMAND ${flatc} ${schema}/enums.fbs ${container}
  COMMAND ${flatc} --bfbs-gen-embed --bfbs-builtins --bfbs-filenames ${schema} ${schema}/options.fbs
  DEPENDS ${schema}/enums.fbs ${schema}/options.fbs ${container})

# An object library, because operator families and lowerings register themselves and nothing refers to them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/core/cli/")
add_library(circlet_core OBJECT ${sources} ${generated}/enums_generated.h)
compile_by_folder(circlet_core)
target_precompile_headers(circlet_core PRIVATE ${common_headers})
# It includes itself, once for each instruction set.
set_source_files_properties(kernels/loops/dispatch.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(circlet_core PUBLIC .)
target_include_directories(circlet_core SYSTEM PUBLIC ${generated} ${libraries})
if(NOT EMSCRIPTEN)
  target_link_libraries(circlet_core PUBLIC pthread)
endif()
set_source_files_properties(api/version.cpp PROPERTIES COMPILE_DEFINITIONS CIRCLET_VERSION="${PROJECT_VERSION}")

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(circlet ${cli_sources})
compile_by_folder(circlet)
target_precompile_headers(circlet REUSE_FROM circlet_core)
target_link_libraries(circlet PRIVATE circlet_core)
set_target_properties(circlet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

# A large graph spends half its time in glibc's malloc. Emscripten's package has the source of a faster one.
if(NOT EMSCRIPTEN AND NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  file(GLOB mimalloc ${CIRCLET_TOOLCHAIN}/lib/emscripten-*/system/lib/mimalloc)
  add_library(mimalloc STATIC ${mimalloc}/src/static.c)
  set_source_files_properties(${mimalloc}/src/static.c PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -w)
  target_include_directories(mimalloc SYSTEM PUBLIC ${mimalloc}/include)
  set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_DEFINITIONS CIRCLET_MIMALLOC SKIP_PRECOMPILE_HEADERS ON)
  target_link_libraries(circlet PRIVATE mimalloc)
  # So that it runs on a machine without the toolchain.
  target_link_options(circlet PRIVATE -static-libstdc++ -static-libgcc)
endif()
