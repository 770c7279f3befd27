#include "support/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdio>
#include <numeric>

namespace circlet {
namespace {

template <class Real>
std::string shortest(Real number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

}  // namespace

std::string to_text(float number) { return shortest(number); }
std::string to_text(double number) { return shortest(number); }

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::vector<std::string_view> split_text(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string closest_word(std::string_view word, const std::vector<std::string>& candidates) {
  // Levenshtein's distance, one row of its table at a time.
  const auto distance = [](const std::string& a, const std::string& b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
      const std::vector<size_t> above = row;
      row[0] = above[0] + 1;
      for (size_t j = 1; j <= b.size(); ++j)
        row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (letter == b[j - 1] ? 0 : 1)});
    }
    return row.back();
  };
  std::string closest;
  size_t least = 2 + word.size() / 4;
  for (const std::string& candidate : candidates) {
    const size_t edits = distance(lower_case(word), lower_case(candidate));
    if (edits >= least) continue;
    least = edits;
    closest = candidate;
  }
  return closest;
}

std::string byte_count_text(uint64_t bytes) {
  if (bytes < 1000) return cat(bytes, " B");
  constexpr std::array kUnits{"kB", "MB", "GB", "TB"};
  double amount = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  // From 999.95 on, one decimal would print as 1000.0.
  for (; amount >= 999.95 && unit + 1 < kUnits.size(); ++unit) amount /= 1000;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f %s", amount, kUnits[unit]);
  return text.data();
}

}  // namespace circlet
