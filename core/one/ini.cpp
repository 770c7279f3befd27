#include "one/ini.h"

#include <algorithm>

#include "support/error.h"

namespace circlet::ini {
namespace {

// As in Python's configparser, a comment starts a line or follows a blank, so a path may hold a # or a ;.
std::string_view without_comment(std::string_view line) {
  for (size_t i = 0; i < line.size(); ++i) {
    const bool follows_blank = i == 0 || line[i - 1] == ' ' || line[i - 1] == '\t';
    if (follows_blank && (line[i] == '#' || line[i] == ';')) return trimmed(line.substr(0, i));
  }
  return trimmed(line);
}

std::string unquoted(std::string_view text) {
  const bool is_quoted =
      text.size() >= 2 && (text.front() == '"' || text.front() == '\'') && text.back() == text.front();
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

}  // namespace

std::string plain_text(std::string_view text) {
  if (text.contains('\0') || text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail("the configuration is not UTF-8 text; save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

Sections parse_sections(std::string_view given) {
  const std::string text = plain_text(given);
  Sections sections;
  std::vector<Entry>* section = nullptr;
  int number = 0;
  for (const std::string_view whole : split_text(text, '\n')) {
    ++number;
    const std::string_view line = without_comment(whole);
    if (line.empty()) continue;
    if (line.starts_with('[')) {
      if (!line.contains(']')) fail("line ", number, " of the configuration, '", line, "', lacks its ]");
      section = &sections[lower_case(trimmed(line.substr(1, line.find(']') - 1)))];
      continue;
    }
    if (!section) fail("line ", number, " of the configuration, '", line, "', comes before the first [section]");
    const size_t mark = line.find_first_of("=:");
    section->push_back({.line = number, .key = lower_case(trimmed(line.substr(0, mark)))});
    if (mark != std::string_view::npos) section->back().value = unquoted(trimmed(line.substr(mark + 1)));
  }
  return sections;
}

const std::vector<Entry>& section_named(const Sections& sections, std::string_view name) {
  const auto section = sections.find(name);
  if (section == sections.end()) fail("the configuration has no [", name, "] section");
  std::map<std::string_view, const Entry*> seen;
  for (const Entry& entry : section->second) {
    if (!entry.value) fail("line ", entry.line, " of the configuration has no value; write ", entry.key, "=VALUE");
    const Entry& first = *seen.try_emplace(entry.key, &entry).first->second;
    if (first.value != entry.value)
      fail("lines ", first.line, " and ", entry.line, " of the configuration give ", entry.key, " different values");
  }
  return section->second;
}

bool is_on(const Entry& entry) {
  const std::string text = entry.value.value_or("");
  const std::string word = lower_case(trimmed(std::string_view(text).substr(0, text.find_first_of("#;"))));
  constexpr std::string_view kOn[] = {"true", "1", "y", "yes", "on"};
  constexpr std::string_view kOff[] = {"false", "0", "n", "no", "off", ""};
  if (!std::ranges::contains(kOn, word) && !std::ranges::contains(kOff, word)) {
    fail("line ", entry.line, " of the configuration gives ", entry.key, " the value '", text,
         "'; write True or False");
  }
  return std::ranges::contains(kOn, word);
}

}  // namespace circlet::ini
