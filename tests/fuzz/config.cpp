#include "one/config.h"

#include "small_model.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace circlet;
  expect_error_at_worst([&] { onecc_steps(as_text(data, size)); });
  expect_error_at_worst([&] {
    OptimizeOptions options{.config = std::string(as_text(data, size))};
    apply_config(options);
    exercise(small_model(), options);
  });
  return 0;
}
