#include "formats/circle_files.h"

namespace circlet {
namespace {

std::unique_ptr<Model> with_input_names(const std::vector<std::string>& names) {
  auto model = std::make_unique<Model>();
  for (const std::string& name : names) model->main().add_input(name, {.shape = Shape{2}});
  model->main().add_output("y", model->main().inputs().at(0));
  return model;
}

std::string keys_of(const std::vector<std::pair<std::string, size_t>>& ports) {
  std::vector<std::string> words;
  for (const auto& [name, position] : ports) words.push_back(cat(name, "=", position));
  return join(words);
}

TEST(Signatures, AreAddedToTfliteOnly) {
  const auto copy = read_back(file_of(*with_input_names({"b", "a"}), Format::Tflite));
  ASSERT_EQ(copy->signatures.size(), 1);
  EXPECT_EQ(copy->signatures[0].key, "serving_default");
  EXPECT_EQ(keys_of(copy->signatures[0].inputs), "b=0, a=1");
  EXPECT_EQ(keys_of(copy->signatures[0].outputs), "y=0");
  EXPECT_TRUE(read_back(file_of(*with_input_names({"b", "a"}), Format::Circle))->signatures.empty());
}

TEST(Signatures, MakeUpKeysThatGiveWayToRealNames) {
  const auto model = with_input_names({"x", "x", "", "x_1", "input_2", std::string("x\0z", 3)});
  EXPECT_EQ(keys_of(read_back(file_of(*model, Format::Tflite))->signatures.at(0).inputs),
            "x=0, x_1_=1, input_2_=2, x_1=3, input_2=4, x_5=5");
}

TEST(Signatures, OfTheSourceAreTheOnlyOnes) {
  const auto model = with_input_names({"b", "a"});
  model->signatures.push_back(
      {.key = "serve", .graph = &model->main(), .inputs = {{"in", 1}}, .outputs = {{"out", 0}}});
  const auto copy = read_back(file_of(*model, Format::Tflite));
  ASSERT_EQ(copy->signatures.size(), 1);
  EXPECT_EQ(copy->signatures[0].key, "serve");
  EXPECT_EQ(keys_of(copy->signatures[0].inputs), "in=1");
}

}  // namespace
}  // namespace circlet
