// What one worker has found, as bytes for another. Both run the same build, so numbers go as they lie in memory.
#pragma once

#include <algorithm>
#include <optional>

#include "support/error.h"
#include "support/source.h"

namespace circlet::quantize {

// One function, `carry_in(Parcel&)`, lists a class's members for packing and for unpacking.
class Parcel {
 public:
  // To be packed.
  Parcel() = default;
  // To be unpacked.
  explicit Parcel(Bytes bytes) : bytes_(std::move(bytes)), unpacked_(0) {}

  void carry(auto&... members) { (carry_one(members), ...); }

  // A map's own order follows addresses, which differ between workers. So its entries go in the order of `keys`.
  template <class Map>
  void carry_entries(Map& map, std::span<const typename Map::key_type> keys) {
    for (const auto& key : keys) {
      bool is_present = map.contains(key);
      carry(is_present);
      if (is_present) carry(map[key]);
    }
  }

  Bytes bytes() && { return std::move(bytes_); }

 private:
  template <class T>
  void carry_one(T& member) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      carry_bytes(std::as_writable_bytes(std::span(&member, 1)));
    } else if constexpr (requires { member.carry_in(*this); }) {
      member.carry_in(*this);
    } else {
      size_t length = member.size();
      carry(length);
      member.resize(length);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        carry_bytes(std::as_writable_bytes(std::span(member)));
      } else {
        for (auto& item : member) carry(item);
      }
    }
  }

  void carry_bytes(std::span<std::byte> member) {
    if (!unpacked_) {
      bytes_.append_range(member);
      return;
    }
    if (member.size() > bytes_.size() - *unpacked_) bug("two workers disagree about the model");
    std::ranges::copy(std::span(bytes_).subspan(*unpacked_, member.size()), member.begin());
    *unpacked_ += member.size();
  }

  Bytes bytes_;
  std::optional<size_t> unpacked_;  // How many of the bytes have been. Absent while packing.
};

}  // namespace circlet::quantize
