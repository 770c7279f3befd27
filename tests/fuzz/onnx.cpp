#include "target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  circlet::exercise_model(data, size);
  return 0;
}
