#pragma once

#include <optional>

namespace circlet {

// In a report's JSON, an empty std::optional leaves its key out. An empty Nullable is written as null.
template <class T>
struct Nullable : std::optional<T> {
  using std::optional<T>::optional;
};

}  // namespace circlet
