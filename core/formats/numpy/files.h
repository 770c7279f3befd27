// NumPy's .npy and .npz files.
#pragma once

#include "ir/constants/array.h"
#include "support/source.h"

namespace circlet {

struct NamedArray {
  std::string name;
  Array array;
};
using NamedArrays = std::vector<NamedArray>;

using NameFilter = std::function<bool(const std::string&)>;

// Told apart by content. The array of a .npy file is called `name`; those of a .npz file have their own names. If any
// of those is wanted, the others are left unread.
NamedArrays read_numpy_file(const std::string& name, std::span<const std::byte> file, const NameFilter& is_wanted = {});

Array read_npy(std::span<const std::byte> file);
// What precedes the array's bytes in its .npy file.
Bytes npy_header(const Array& array);

}  // namespace circlet
