#include "api/one_config.h"
#include "small_model.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace circlet;
  expect_error_at_worst([&] { onecc_steps(as_text(data, size)); });
  exercise(small_model(), {{"config", as_text(data, size)}});
  return 0;
}
