find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS core/*.cpp)
add_executable(core_tests ${test_sources})
target_include_directories(core_tests PRIVATE core)
# Tests spend their time in the core; optimizing them only slows the build.
target_compile_options(core_tests PRIVATE -O0)
target_link_libraries(core_tests PRIVATE circlet_core GTest::gtest_main)
set_target_properties(core_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

if(CIRCLET_FUZZERS)
  add_subdirectory(fuzz)
endif()
set_source_files_properties(core/onnx_docs_test.cpp core/passes/compare.cpp PROPERTIES COMPILE_DEFINITIONS CIRCLET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
