find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS core/*.cpp)
add_executable(core_tests ${test_sources})
compile_by_folder(core_tests)
target_precompile_headers(core_tests PRIVATE ${common_headers} <gtest/gtest.h>)
target_include_directories(core_tests PRIVATE core)
target_compile_definitions(core_tests PRIVATE CIRCLET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests spend their time in the core; optimizing them only slows the build.
target_compile_options(core_tests PRIVATE -O0)
target_link_libraries(core_tests PRIVATE circlet_core GTest::gtest_main)
set_target_properties(core_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

if(CIRCLET_FUZZERS)
  add_subdirectory(fuzz)
endif()
