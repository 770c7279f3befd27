// Arrays to and from the `RawTensor`s of wasm/src/protocol.ts.
#pragma once

#include "formats/numpy/files.h"
#include "host.h"

namespace circlet {

// An entry without a `dtype` is a .npy or .npz file.
NamedArrays arrays_from_host(const val& list, const NameFilter& is_wanted = {});
// Copies the bytes out of the heap.
val arrays_to_host(const NamedArrays& arrays);

}  // namespace circlet
