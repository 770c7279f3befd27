#include "formats/numpy/files.h"
#include "target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace circlet;
  expect_error_at_worst([&] {
    for (const NamedArray& entry : read_numpy_file("x", std::as_bytes(std::span(data, size)))) {
      if (!std::ranges::equal(read_npy(write_npy(entry.array)).bytes(), entry.array.bytes()))
        bug("an array changed on its way through a file");
    }
  });
  return 0;
}
