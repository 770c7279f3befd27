#include "target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view identifier = size < 8 ? "" : circlet::as_text(data + 4, 4);
  if (identifier != "CIR0" && identifier != "TFL3") return -1;
  circlet::exercise_model(data, size);
  return 0;
}
