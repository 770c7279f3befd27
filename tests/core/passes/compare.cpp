#include "passes/compare.h"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "run/executor.h"
#include "targets/target.h"

namespace circlet {
namespace {

struct Values {
  std::vector<Array> outputs;
  std::map<std::string, Array> named;  // By origin, and in the source's layout.
};

Values values_of(Model& model, const std::vector<Array>& inputs) {
  Values values;
  const auto record = [&](const Node& node, std::span<const Array> results, double) {
    for (size_t i = 0; i < results.size() && &node.graph() == &model.main(); ++i) {
      const auto& [name, order] = node.output(i).origin();
      if (!name.empty())
        values.named[name] = order.empty() ? results[i] : Constant(results[i]).transposed(inverse(order)).load();
    }
  };
  values.outputs = run(model, inputs, {.on_node = record});
  return values;
}

void expect_close(const Array& got, const Array& wanted, const std::string& name) {
  ASSERT_EQ(got.dtype(), wanted.dtype()) << name;
  ASSERT_EQ(got.dims(), wanted.dims()) << name;
  const std::vector<double> a = got.to_vector<double>();
  const std::vector<double> b = wanted.to_vector<double>();
  double largest = 1;
  for (const double x : b) largest = std::max(largest, std::abs(x));
  const double tolerance = is_float(got.dtype()) ? 2e-5 * largest : 0;
  for (size_t i = 0; i < a.size(); ++i) ASSERT_NEAR(a[i], b[i], tolerance) << name << ", element " << i;
}

}  // namespace

Firings optimize(Model& model, const Rewrites& rewrites) {
  RuleRequest request = settings_of({.level = rewrites.level, .flags = rewrites.flags}).rules;
  request.target = traits_of(default_target(rewrites.format), model.format);
  request.verifies = rewrites.verifies;
  return optimize(model, request);
}

std::vector<Array> inputs_for(const Model& model) {
  std::minstd_rand random(7);
  std::map<std::string, int64_t> symbols;
  std::vector<Array> inputs;
  for (const Value input : model.main().inputs()) {
    Dims dims;
    for (const Size& size : input.shape()) {
      dims.push_back(size.is_constant() ? size.value()
                                        : symbols.try_emplace(to_text(size), 3 + 2 * symbols.size()).first->second);
    }
    std::vector<double> elements(element_count(dims));
    for (double& x : elements)
      x = is_float(input.dtype()) ? static_cast<double>(random() % 8001) / 1000 - 4 : static_cast<double>(random() % 3);
    inputs.push_back(Array::of(elements, dims).cast(input.dtype()));
  }
  return inputs;
}

Firings optimize_and_compare(Model& model, const Rewrites& options) {
  const std::vector<Array> inputs = inputs_for(model);
  const std::vector<Output> outputs = model.main().outputs();
  const Values before = values_of(model, inputs);
  Firings firings = optimize(model, options);
  const Values after = values_of(model, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_EQ(model.main().outputs().at(i).name, outputs[i].name);
    expect_close(after.outputs.at(i), before.outputs[i], outputs[i].name);
  }
  for (const auto& [name, array] : after.named) {
    if (before.named.contains(name)) expect_close(array, before.named.at(name), name);
  }
  return firings;
}

std::string repository_file(const std::string& path) {
  const std::ifstream file(CIRCLET_SOURCE_DIR "/" + path);
  EXPECT_TRUE(file.is_open()) << path;
  return (std::ostringstream() << file.rdbuf()).str();
}

void expect_repository_file(const std::string& path, const std::string& text) {
  if (std::getenv("CIRCLET_UPDATE") != nullptr) std::ofstream(CIRCLET_SOURCE_DIR "/" + path) << text;
  EXPECT_EQ(repository_file(path), text) << "To accept this, run the test with CIRCLET_UPDATE=1 and review " << path;
}

}  // namespace circlet
