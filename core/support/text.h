// Building messages: cat("axis ", 2, " of ", shape). A type joins in by having a to_text() overload.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace circlet {

inline std::string to_text(std::string_view text) { return std::string(text); }
inline std::string to_text(char letter) { return {letter}; }
template <std::integral T>
std::string to_text(T number) {
  return std::to_string(number);
}
// The shortest digits that read back as the same number.
std::string to_text(float number);
std::string to_text(double number);

template <class T>
std::string to_text(const std::vector<T>& items);

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += to_text(item);
    first = false;
  }
  return text;
}

template <class T>
std::string to_text(const std::vector<T>& items) {
  return "[" + join(items) + "]";
}

// One part of a message, before it is turned into text. A list of these takes a fraction of the code that making and
// destroying each string in place would, and there are thousands of messages in the download.
class TextPart {
 public:
  explicit TextPart(const char* literal) : value_(literal) {}
  template <class T>
    requires(!std::convertible_to<const T&, const char*>)
  explicit TextPart(const T& value)
      : value_(&value),
        to_text_([](const void* held) -> std::string { return to_text(*static_cast<const T*>(held)); }) {}

  std::string text() const { return to_text_ ? to_text_(value_) : static_cast<const char*>(value_); }

 private:
  const void* value_;
  std::string (*to_text_)(const void*) = nullptr;
};

std::string text_of(std::initializer_list<TextPart> parts);

template <class... Parts>
std::string cat(const Parts&... parts) {
  return text_of({TextPart(parts)...});
}

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split_text(std::string_view text, char separator);
std::string replaced(std::string text, std::string_view from, std::string_view to);
// Pasted text may have a no-break space, a full-width comma or a minus sign.
std::string with_plain_punctuation(std::string_view text);
// Quoted for a POSIX shell, if it must be.
std::string shell_word(std::string_view word);
// The candidate that `word` is most likely a misspelling of. Empty if none is close.
std::string closest_word(std::string_view word, const std::vector<std::string>& candidates);
// Up to `count` of them, the likeliest first. A part of a long name, such as `conv1` of `/conv1/Conv_output_0`, is
// near.
std::vector<std::string> nearest_words(std::string_view word, const std::vector<std::string>& candidates, size_t count);
// 'a', 'b' and 'c'. Beyond `most`, the rest is only counted.
std::string quoted_list(std::vector<std::string> words, std::string_view last_joint = "and", size_t most = 12);
// "1.5 MB", in powers of 1000.
std::string byte_count_text(uint64_t bytes);

}  // namespace circlet
