#include "wire_mutator.h"

namespace {

size_t mutate(std::string_view model, std::string_view donor, uint8_t* out, size_t room, unsigned seed) {
  const std::string result = circlet::WireMutator(seed).mutated(model, donor);
  if (result.size() > room) return 0;
  std::ranges::copy(result, out);
  return result.size();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  circlet::exercise_model(data, size);
  return 0;
}

// One change in four is libFuzzer's own, for the parser's sake.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  const std::string_view model = circlet::as_text(data, size);
  const size_t changed = seed % 4 == 0 ? 0 : mutate(model, model, data, room, seed);
  return changed > 0 ? changed : LLVMFuzzerMutate(data, size, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor, size_t donor_size,
                                            uint8_t* out, size_t room, unsigned seed) {
  return mutate(circlet::as_text(data, size), circlet::as_text(donor, donor_size), out, room, seed);
}
