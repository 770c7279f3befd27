#include "formats/numpy/files.h"
#include "target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace circlet;
  expect_error_at_worst([&] {
    for (const NamedArray& entry : read_numpy_file("x", std::as_bytes(std::span(data, size)))) {
      Bytes file = npy_header(entry.array);
      file.append_range(entry.array.bytes());
      if (!std::ranges::equal(read_npy(file).bytes(), entry.array.bytes()))
        bug("an array changed on its way through a file");
    }
  });
  return 0;
}
