#include "support/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <set>
#include <span>

namespace circlet {
namespace {

std::string printed(const char* format, int decimals, double number) {
  std::array<char, 400> digits{};
  std::snprintf(digits.data(), digits.size(), format, decimals, number);
  return digits.data();
}

// As std::to_chars() writes it, whose tables would add 100 kB to the download.
template <class Real>
std::string shortest(Real number) {
  if (!std::isfinite(number)) return printed("%.*f", 0, number);
  int decimals = 0;
  std::string scientific = printed("%.*e", decimals, number);
  while (static_cast<Real>(std::strtod(scientific.c_str(), nullptr)) != number)
    scientific = printed("%.*e", ++decimals, number);
  const int exponent = std::stoi(scientific.substr(scientific.find('e') + 1));
  const std::string fixed = printed("%.*f", std::max(decimals - exponent, 0), number);
  return fixed.size() <= scientific.size() ? fixed : scientific;
}

// Levenshtein's, one row of its table at a time. Names that run on for pages are told apart by their ends.
size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr size_t kLongest = 128;
  a.remove_prefix(a.size() - std::min(a.size(), kLongest));
  b.remove_prefix(b.size() - std::min(b.size(), kLongest));
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above;
  for (const char letter : a) {
    above = row;
    row[0] = above[0] + 1;
    for (size_t j = 1; j <= b.size(); ++j)
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (letter == b[j - 1] ? 0 : 1)});
  }
  return row.back();
}

}  // namespace

std::string to_text(float number) { return shortest(number); }
std::string to_text(double number) { return shortest(number); }

std::string text_of(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) text += part.text();
  return text;
}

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

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

std::string with_plain_punctuation(std::string_view text) {
  return replaced(replaced(replaced(std::string(text), "\u00a0", " "), "，", ","), "−", "-");
}

std::string shell_word(std::string_view word) {
  const auto is_safe = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::string_view("_-+./:,=@").contains(letter);
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return std::string(word);
  return cat("'", replaced(std::string(word), "'", R"('\'')"), "'");
}

std::string closest_word(std::string_view word, const std::vector<std::string>& candidates) {
  std::string closest;
  size_t least = 2 + word.size() / 4;
  for (const std::string& candidate : candidates) {
    const size_t edits = edit_distance(lower_case(word), lower_case(candidate));
    if (edits >= least) continue;
    least = edits;
    closest = candidate;
  }
  return closest;
}

std::vector<std::string> nearest_words(std::string_view word, const std::vector<std::string>& candidates,
                                       size_t count) {
  const std::string wanted = lower_case(word);
  std::set<std::pair<size_t, std::string_view>> nearest;
  for (const std::string& candidate : candidates) {
    if (candidate.empty()) continue;
    const std::string name = lower_case(candidate);
    // Eight letters around the word count as one that is mistyped.
    nearest.emplace(name.contains(wanted) ? name.size() - wanted.size() : 8 * edit_distance(wanted, name), candidate);
    if (nearest.size() > count) nearest.erase(std::prev(nearest.end()));
  }
  std::vector<std::string> words;
  for (const auto& [distance, name] : nearest) words.emplace_back(name);
  return words;
}

std::string quoted_list(std::vector<std::string> words, std::string_view last_joint, size_t most) {
  for (std::string& word : words) word = cat("'", word, "'");
  if (words.size() > most) {
    words[most] = cat(words.size() - most, " more");
    words.resize(most + 1);
  }
  if (words.size() < 2) return join(words);
  return cat(join(std::span(words).first(words.size() - 1)), " ", last_joint, " ", words.back());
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
