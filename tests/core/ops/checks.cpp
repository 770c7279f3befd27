#include "ops/checks.h"

#include <cstdio>

#include "ops/ops.h"
#include "run/executor.h"

namespace circlet {
namespace {

void expect_same_when_folded(const Node& node, const std::vector<Array>& outputs) {
  std::vector<Type> types;
  for (const Value output : node.outputs()) types.push_back(output.type());
  const auto is_constant = [](Value x) { return !x || x.tensor().data; };
  if (!std::ranges::all_of(node.inputs(), is_constant) || !std::ranges::all_of(types, &Type::is_fixed)) return;
  const std::optional<std::vector<Constant>> folded = fold(node, node.inputs(), types);
  ASSERT_TRUE(folded);
  for (size_t i = 0; i < outputs.size(); ++i) EXPECT_EQ(shown(folded->at(i).load()), shown(outputs[i]));
}

}  // namespace

std::string shown(const Array& array) {
  std::vector<std::string> words;
  if (is_float(array.dtype())) {
    for (const double number : array.to_vector<double>()) {
      char digits[32];
      std::snprintf(digits, sizeof digits, "%.4g", number + 0.0);
      words.emplace_back(digits);
    }
  } else {
    for (const int64_t number : array.to_vector<int64_t>()) words.push_back(to_text(number));
  }
  return cat(array.dtype(), array.dims(), "{", join(words), "}");
}

std::unique_ptr<Model> model_of(std::string_view text, int results) {
  std::vector<std::string> names;
  for (int i = 0; i < results; ++i) names.push_back(cat("result", i));
  std::string lines(text);
  std::ranges::replace(lines, ';', '\n');
  lines.insert(lines.rfind('\n') + 1, join(names) + " = ");
  return parse_model(cat(lines, "\noutput ", join(names)));
}

std::string value_of(std::string_view text, int results) {
  const std::unique_ptr<Model> model = model_of(text, results);
  const std::vector<Array> outputs = run(*model, {});
  std::vector<std::string> words;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value output = model->main().outputs()[i].value;
    if (output.type().is_fixed()) EXPECT_EQ(to_dims(output.shape()), outputs[i].dims());
    if (output.elements()) EXPECT_EQ(to_dims(*output.elements()), outputs[i].to_vector<int64_t>());
    words.push_back(shown(outputs[i]));
  }
  expect_same_when_folded(*model->main().outputs()[0].value.producer(), outputs);
  return join(words, " ");
}

std::string type_of(std::string_view text, int results) {
  const std::unique_ptr<Model> model = model_of(text, results);
  std::vector<std::string> words;
  for (const Output& output : model->main().outputs()) {
    const Shape* elements = output.value.elements();
    words.push_back(cat(output.value.type(), elements ? cat("{", join(*elements), "}") : ""));
  }
  return join(words, " ");
}

std::string conditions_of(std::string_view text, int results) {
  const std::unique_ptr<Model> model = model_of(text, results);
  std::vector<std::string> complaints;
  for (const Condition& condition : model->main().conditions.recorded()) complaints.push_back(condition.complaint());
  return join(complaints, "; ");
}

std::string refusal_of(std::string_view text, int results) {
  return error_of([&] { run(*model_of(text, results), {}); });
}

}  // namespace circlet
