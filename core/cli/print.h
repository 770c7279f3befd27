// The command's output. Control characters in a model's names are escaped, so that they cannot drive the terminal.
#pragma once

#include "api/session.h"

namespace circlet::cli {

void print(std::string_view text);
void print_error(std::string_view text);
void print_json(const Json& json);

// Rows of cells in aligned columns, indented.
std::string table(const std::vector<std::vector<std::string>>& rows);
// "1,234,567"
std::string grouped(int64_t number);
// "[batch, 3, ?]"
std::string shape_text(const Json& shape);
// Name, type and shape of each TensorInfo.
std::string tensor_table(const Json& tensors);
// A line on standard error for each Problem. Returns whether any is an error.
bool print_problems(const Json& problems);

}  // namespace circlet::cli
