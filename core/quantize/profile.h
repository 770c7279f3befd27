// A first look at the values that each float tensor takes, channel by channel.
#pragma once

#include "quantize/nodes.h"
#include "quantize/parcel.h"

namespace circlet::quantize {

// An attention mask adds at most this to a score. Exporters use -10,000, the lowest float, or -inf.
constexpr float kHighestMask = -5000;

// The mean and the spread of some numbers.
struct Tally {
  double mean(int64_t count) const { return sum / static_cast<double>(count); }
  double variance(int64_t count) const {
    return std::max(squares / static_cast<double>(count) - mean(count) * mean(count), 0.0);
  }
  void add(double value) { *this = {sum + value, squares + value * value}; }
  void add(Tally other) { *this = {sum + other.sum, squares + other.squares}; }

  double sum = 0, squares = 0;
};

struct Profile {
  struct Channel {
    Range range;
    Tally values;
    Tally lows, highs;  // Of each sample's extremes.
  };

  // One sample's values.
  void add(const Array& array);
  void add(const Profile& other);
  void carry_in(Parcel& parcel) { parcel.carry(range, unmasked, is_finite, channels, rows, samples); }
  // What a channel may reach on other samples, judging by how its extremes vary among these.
  Range likely_range(size_t channel) const;
  // The same, allowing for a rectified channel to detect something that is rare among these.
  Range cautious_range(size_t channel) const;
  // Whether it shows little but its bias, as happens after a channel that no sample has set off.
  bool is_flat(size_t channel) const;
  // How many of its values say anything of a channel's range.
  double telling_values(size_t channel) const;

  Range range;     // Of the finite values.
  Range unmasked;  // Of those above kHighestMask.
  bool is_finite = true;

  std::vector<Channel> channels;  // Along the last axis. Empty if its length varies.
  int64_t rows = 0, samples = 0;
};

// A tensor that no sample has reached has none.
using Profiles = std::map<Value, Profile>;

// From the minimum and maximum that ONE's record-minmax leaves in a file.
Profiles recorded_profiles(Model& model);

// Of the finite elements of a float constant.
Range range_of(const Constant& constant);

}  // namespace circlet::quantize
