#include "arrays.h"

namespace circlet {
namespace {

Array copy_of(const val& bytes, DType dtype, Dims dims) {
  Array array(dtype, std::move(dims));
  if (array.bytes().size() != bytes["length"].as<size_t>()) bug("a tensor's bytes do not fill its shape");
  view_of(array.bytes()).call<void>("set", bytes);
  return array;
}

}  // namespace

NamedArrays arrays_from_host(const val& list, const NameFilter& is_wanted) {
  NamedArrays arrays;
  for (const val& entry : list) {
    const auto name = entry["name"].as<std::string>();
    const val bytes = entry["bytes"];
    if (entry["dtype"].isUndefined()) {
      const Array file = copy_of(bytes, DType::UINT8, {bytes["length"].as<size_t>()});
      arrays.append_range(read_numpy_file(name, file.bytes(), is_wanted));
      continue;
    }
    Dims dims;
    for (const val& size : entry["shape"]) dims.push_back(static_cast<int64_t>(size.as<double>()));
    arrays.push_back({name, copy_of(bytes, dtype_named(entry["dtype"].as<std::string>()).value(), std::move(dims))});
  }
  return arrays;
}

val arrays_to_host(const NamedArrays& arrays) {
  val list = val::array();
  for (const auto& [name, array] : arrays) {
    val shape = val::array();
    for (const int64_t size : array.dims()) shape.call<void>("push", static_cast<double>(size));
    val entry = val::object();
    entry.set("name", name);
    entry.set("dtype", to_text(array.dtype()));
    entry.set("shape", shape);
    entry.set("bytes", view_of(array.bytes()).call<val>("slice"));
    list.call<void>("push", entry);
  }
  return list;
}

}  // namespace circlet
