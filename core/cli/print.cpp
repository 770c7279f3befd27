#include "cli/print.h"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace circlet::cli {
namespace {

void emit(std::FILE* stream, std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if ((code >= ' ' && code != 0x7f) || letter == '\n')
      safe += letter;
    else
      safe += cat("\\u00", "0123456789abcdef"[code / 16], "0123456789abcdef"[code % 16]);
  }
  const bool written = std::fwrite(safe.data(), 1, safe.size(), stream) == safe.size() && std::fflush(stream) == 0;
  if (!written && stream == stdout) fail("cannot write to standard output");
}

size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char letter) { return (letter & 0xc0) != 0x80; });
}

}  // namespace

void print(std::string_view text) { emit(stdout, text); }

void print_error(std::string_view text) { emit(stderr, text); }

void print_json(const Json& json) { print(dump(json) + "\n"); }

std::string table(const std::vector<std::vector<std::string>>& rows) {
  constexpr size_t kWidest = 60;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], std::min(width_of(row[i]), kWidest));
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += "  " + row[i];
      if (i + 1 < row.size()) text.append(widths[i] - std::min(widths[i], width_of(row[i])), ' ');
    }
    text += '\n';
  }
  return text;
}

std::string grouped(int64_t number) {
  std::string text = to_text(number);
  for (ptrdiff_t at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string shape_text(const Json& shape) {
  if (shape.is_null()) return "unknown rank";
  std::vector<std::string> sizes;
  for (const Json& size : shape)
    sizes.push_back(size.is_null() ? "?" : size.is_string() ? size.get<std::string>() : dump(size));
  return to_text(sizes);
}

std::string tensor_table(const Json& tensors) {
  std::vector<std::vector<std::string>> rows;
  for (const Json& tensor : tensors)
    rows.push_back(
        {tensor["name"].get<std::string>(), tensor["dtype"].get<std::string>(), shape_text(tensor["shape"])});
  return table(rows);
}

bool print_problems(const Json& problems) {
  // The same thing said of many nodes is said once.
  std::map<std::pair<Json, Json>, int> repeats;
  for (const Json& problem : problems) ++repeats[{problem["operator"], problem["message"]}];
  bool has_error = false;
  for (const Json& problem : problems) {
    const int count = std::exchange(repeats[{problem["operator"], problem["message"]}], 0);
    has_error = has_error || problem["severity"] == "error";
    if (count == 0) continue;
    std::string place;
    if (!problem["node"].is_null()) {
      place = cat(problem["operator"].get<std::string>(), " '", problem["node"].get<std::string>(), "'",
                  count > 1 ? cat(" and ", count - 1, " more") : "",
                  problem.contains("unsupported") ? " cannot be converted: " : ": ");
    }
    print_error(cat(problem["severity"].get<std::string>(), ": ", place, problem["message"].get<std::string>(), "\n"));
  }
  return has_error;
}

}  // namespace circlet::cli
