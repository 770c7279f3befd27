#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace circlet {

// What an ONNX or Circle operator calls the first of its `count` inputs. Empty where the names would say nothing.
std::vector<std::string> input_roles(std::string_view op, size_t count, bool is_onnx);

}  // namespace circlet
