// The syntax of a onecc configuration, as Python's configparser reads it and as editors save it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace circlet::ini {

struct Entry {
  int line;
  std::string key;
  std::optional<std::string> value;  // Absent on a line without `=` or `:`.
};

using Sections = std::map<std::string, std::vector<Entry>, std::less<>>;

// With a byte-order mark gone and every line ending a \n.
std::string plain_text(std::string_view text);
Sections parse_sections(std::string_view given);
// A section is checked only here, since those of other tools may hold anything.
const std::vector<Entry>& section_named(const Sections& sections, std::string_view name);
// Throws unless the value is a word for true or false.
bool is_on(const Entry& entry);

}  // namespace circlet::ini
