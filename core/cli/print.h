// The command's output. Control characters in a model's names are escaped, so that they cannot drive the terminal.
#pragma once

#include "api/json.h"

namespace circlet::cli {

void print(std::string_view text);
void print_error(std::string_view text);
template <class Report>
void print_json(const Report& report) {
  print(to_json(report) + "\n");
}

// Rows of cells in aligned columns, indented.
std::string table(const std::vector<std::vector<std::string>>& rows);
// "1,234,567"
std::string grouped(int64_t number);
// "[batch, 3, ?]"
std::string shape_text(const TensorInfo& tensor);
// Name, type and shape of each.
std::string tensor_table(const std::vector<TensorInfo>& tensors);
// A line on standard error for each. Returns whether any is an error.
bool print_problems(const std::vector<ProblemInfo>& problems);

}  // namespace circlet::cli
