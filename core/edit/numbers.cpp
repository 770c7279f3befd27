#include "edit/numbers.h"

#include <charconv>
#include <cstdlib>

#include "support/limits.h"

namespace circlet::edits {
namespace {

class NumberParser {
 public:
  explicit NumberParser(std::string_view text) : text_(text), plain_(lower_case(with_plain_punctuation(text))) {}

  Array parse() {
    // The whole text is a list, so that `1, 2` needs no brackets.
    Dims dims = list(/*depth=*/0);
    if (!rest().empty()) refuse("a bracket closes that was not opened");
    if (dims[0] == 0) refuse("it is empty");
    if (dims[0] == 1) dims.erase(dims.begin());
    return wholes_.size() == reals_.size() ? Array::of(wholes_, dims) : Array::of(reals_, dims);
  }

 private:
  static constexpr std::string_view kSeparators = ", \t\r\n";

  [[noreturn]] void refuse(std::string_view reason) const {
    constexpr size_t kLongestQuote = 60;
    misuse("'", text_.substr(0, kLongestQuote), text_.size() > kLongestQuote ? "..." : "",
           "' is not a number or a list such as 1,2,3: ", reason);
  }

  std::string_view rest() const { return std::string_view(plain_).substr(at_); }
  bool is_at(std::string_view letters) const { return !rest().empty() && letters.contains(rest()[0]); }

  // Reads up to a closing bracket or the end, and returns the list's shape.
  Dims list(int depth) {
    if (depth > limits::kRank) refuse("it has too many brackets");
    Dims dims{0};
    for (skip_separators(); !rest().empty() && !is_at(")]"); skip_separators()) {
      const Dims item = is_at("([") ? bracketed(depth) : number();
      if (dims[0] == 0) dims.append_range(item);
      if (!std::ranges::equal(item, std::span(dims).subspan(1))) refuse("its rows differ in length");
      ++dims[0];
    }
    return dims;
  }

  Dims bracketed(int depth) {
    ++at_;
    const Dims dims = list(depth + 1);
    if (rest().empty()) refuse("a bracket is not closed");
    ++at_;
    return dims;
  }

  void skip_separators() {
    const size_t start = at_;
    while (is_at(kSeparators)) ++at_;
    if (std::ranges::count(plain_.substr(start, at_ - start), ',') > 1) refuse("a number is missing");
  }

  Dims number() {
    std::string word(rest().substr(0, rest().find_first_of(cat(kSeparators, "()[]"))));
    at_ += word.size();
    if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
    char* end = nullptr;
    reals_.push_back(std::strtod(word.c_str(), &end));
    if (end != word.data() + word.size()) refuse(cat("'", word, "' is no number"));
    int64_t whole = 0;
    const auto parsed = std::from_chars(word.data(), end, whole);
    if (parsed.ec == std::errc() && parsed.ptr == end) wholes_.push_back(whole);
    return {};
  }

  std::string_view text_;
  std::string plain_;
  size_t at_ = 0;
  std::vector<double> reals_;
  std::vector<int64_t> wholes_;
};

}  // namespace

Array parse_numbers(std::string_view text) { return NumberParser(text).parse(); }

}  // namespace circlet::edits
