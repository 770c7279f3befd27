#include "formats/shape_request.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/error.h"
#include "support/limits.h"

namespace circlet {
namespace {

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }

// An x separates sizes only beside a number or a `?`, as in 1x3xHxW or Nx3; `max_len` is one symbol.
bool is_separated_by_x(std::string_view text) {
  const auto is_size = [](char letter) { return is_digit(letter) || letter == '?' || letter == '-'; };
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    const bool spaced = text[i - 1] == ' ' && text[i + 1] == ' ';
    if ((text[i] == 'x' || text[i] == 'X') && (is_size(text[i - 1]) || is_size(text[i + 1]) || spaced)) return true;
  }
  return false;
}

RequestedSize parse_size(std::string_view word, std::string_view whole) {
  if (word.size() > 1 && (word[0] == '"' || word[0] == '\'') && word.back() == word[0])
    word = word.substr(1, word.size() - 2);
  if (word == "?" || word == "-1" || word == "None" || word == "null") return {};
  const auto in_name = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
  };
  if (!word.empty() && !is_digit(word[0]) && word[0] != '.' && std::ranges::all_of(word, in_name))
    return {.symbol = std::string(word)};
  int64_t size = -1;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), size);
  if (error != std::errc() || end != word.data() + word.size() || size < 0 || size > limits::kDimension) {
    misuse("'", whole, "' is not a shape: ", word.empty() ? "a size is missing" : cat("'", word, "' is not a size"),
           ". A size is a number from 0 to ", limits::kDimension, ", a name, or ?, as in 1,3,height,?");
  }
  return {.size = size};
}

}  // namespace

std::vector<RequestedSize> parse_shape(std::string_view text) {
  const std::string plain = replaced(with_plain_punctuation(text), "×", " x ");
  std::string_view body = trimmed(plain);
  if (body.starts_with("torch.Size")) body.remove_prefix(std::string_view("torch.Size").size());
  while (body.size() > 1 && ((body[0] == '[' && body.back() == ']') || (body[0] == '(' && body.back() == ')'))) {
    body = trimmed(body.substr(1, body.size() - 2));
  }
  if (body.empty() || body == "scalar") return {};

  std::string list(body);
  if (list.contains(',')) {
    if (list.ends_with(',')) list.pop_back();
  } else if (is_separated_by_x(list)) {
    list = replaced(replaced(list, "x", ","), "X", ",");
  } else {
    list.erase(std::unique(list.begin(), list.end(), [](char a, char b) { return a == ' ' && b == ' '; }), list.end());
    list = replaced(list, " ", ",");
  }
  std::vector<RequestedSize> sizes;
  for (const std::string_view word : split_text(list, ',')) sizes.push_back(parse_size(trimmed(word), text));
  if (sizes.size() > limits::kRank) misuse("'", text, "' has ", sizes.size(), " sizes; the limit is ", limits::kRank);
  return sizes;
}

size_t find_tensor(const std::string& name, const std::vector<std::string>& names, std::string_view kind) {
  if (name.empty() && names.size() == 1) return 0;
  if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
  const std::string problem =
      name.empty() ? cat("say which ", kind, " is meant") : cat("there is no ", kind, " called '", name, "'");
  if (names.empty()) fail(problem, "; the model has no ", kind, "s");
  constexpr size_t kMostListed = 12;
  if (names.size() > kMostListed && !name.empty())
    fail(problem, "; did you mean ", quoted_list(nearest_words(name, names, 3), "or"), "?");
  fail(problem, "; the ", kind, names.size() == 1 ? " is '" : "s are '", join(names, "', '"), "'");
}

}  // namespace circlet
