// Random graphs, with fixed and with open shapes, give the same values before and after each set of rules.
#include <cstdlib>
#include <random>

#include "builder/math.h"
#include "builder/movement.h"
#include "passes/compare.h"

namespace circlet {
namespace {

// Grows a graph from the steps that exporters write. Every function in it is continuous, so rounding stays small.
class RandomGraph {
 public:
  RandomGraph(Model& model, unsigned seed) : graph_(model.main()), random_(seed) {
    const auto size = [&](const char* name) {
      return seed % 2 == 1 && chance(2) ? Size::symbol(name) : Size(1 + below(4));
    };
    values_.push_back(
        graph_.add_input("x", {DType::FLOAT32, Shape{size("n"), 2 + 2 * below(2), size("h"), size("w")}, {}}));
    for (int64_t steps = 4 + below(14); steps > 0; --steps) {
      graph_.build_at({}, static_cast<uint32_t>(values_.size()));
      const Value x = chance(5) ? any() : values_.back();
      const Value y = x.rank() == 0 ? arithmetic(x) : chance(3) ? layer(x) : chance(2) ? arithmetic(x) : movement(x);
      if (y.name().empty()) y.tensor().origin.name = cat("t", values_.size());
      values_.push_back(y);
    }
    graph_.add_output("y", values_.back());
    if (chance(2)) graph_.add_output("z", any());
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool chance(int64_t one_in) { return below(one_in) == 0; }
  Value any() { return values_[below(std::ssize(values_))]; }
  Activation activation() { return chance(3) ? static_cast<Activation>(1 + below(3)) : Activation::NONE; }

  Value weights(const Dims& dims) {
    std::vector<float> elements(element_count(dims));
    for (float& element : elements) element = static_cast<float>(3 + below(8)) / (chance(3) ? -10.0F : 10.0F);
    return graph_.add_constant(Array::of(elements, dims));
  }

  Value constant_for(Value x) {
    if (x.rank() == 0 || chance(3)) return filled(graph_, Dims(below(x.rank() + 1), 1), chance(2) ? 1 : -0.5);
    const int64_t axis = below(x.rank());
    Dims dims(chance(2) ? x.rank() : x.rank() - axis, 1);
    if (x.size(axis).is_constant()) dims[dims.size() - (x.rank() - axis)] = x.size(axis).value();
    return weights(dims);
  }

  Value alike(Value x) {
    for (int attempt = 0; attempt < 6; ++attempt) {
      if (const Value other = any(); other.shape() == x.shape()) return other;
    }
    return x;
  }

  Value arithmetic(Value x) {
    const auto fused = [&](Op op, Value a, Value b) {
      return make({op, {{"fused_activation_function", activation()}}}, {a, b});
    };
    switch (below(12)) {
      case 0:
        return fused(Op::MUL, x, constant_for(x));
      case 1:
        return fused(Op::DIV, x, constant_for(x));
      case 2:
        return fused(chance(2) ? Op::ADD : Op::SUB, constant_for(x), x);
      case 3:
        return fused(chance(2) ? Op::ADD : Op::SUB, x, constant_for(x));
      case 4:
        return fused(Op::ADD, x * constant_for(x), constant_for(x));
      case 5:
        return fused(chance(2) ? Op::ADD : Op::SUB, x, alike(x));
      case 6:
        return fused(Op::MUL, x, sigmoid(alike(x)));
      case 7:
        return clip(x, -below(2), chance(2) ? 6 : 1);
      case 8:
        return x * clip(x + 3, 0, 6) / (chance(2) ? 6 : 5);
      case 9:
        return relu(x) + constant_for(x) * minimum(x, 0);
      case 10:
        return x.rank() == 0 ? x : x - reduce(Op::MEAN, x, {below(x.rank())}, true);
      default:
        return make(std::array{Op::RELU, Op::RELU6, Op::TANH, Op::NEG, Op::ABS}[below(5)], {x});
    }
  }

  Value reshaping(Value x, int64_t axis) {
    Shape shape = x.shape();
    if (chance(2) && axis + 1 < x.rank()) {
      shape[axis] = shape[axis] * shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    } else if (const auto half = exact_div(shape[axis], 2); half && x.rank() < 5) {
      shape[axis] = *half;
      shape.insert(shape.begin() + axis + below(2), 2);
    } else {
      return shape[axis] == 1 ? squeeze(x, {axis}) : x.rank() < 5 ? unsqueeze(x, {axis}) : x;
    }
    return reshape(x, shape);
  }

  Value movement(Value x) {
    const int64_t axis = below(x.rank());
    Shape amounts(x.rank());
    amounts[axis] = 1;
    switch (below(11)) {
      case 0:
      case 1:
        return move_axis(x, axis, below(x.rank()));
      case 2:
      case 3:
        return reshaping(x, axis);
      case 4:
        return concat({x, alike(x)}, axis);
      case 5:
        return pad(x, amounts, chance(2) ? amounts : Shape(x.rank()), scalar(graph_, chance(2) ? 0 : -1));
      case 6:
        return always_at_least(x.size(axis), 2) ? slice_axis(x, axis, below(2), x.size(axis) - 1) : x;
      case 7:
        return exact_div(x.size(axis), 2) ? split(x, axis, 2)[below(2)] : x;
      case 8:
        return reduce(chance(3) ? Op::REDUCE_MAX : Op::MEAN, x, {axis}, chance(2));
      case 9:
        return gather(x, chance(2) ? integers(graph_, {0, 0}) : scalar(graph_, 0, DType::INT32), axis);
      default:
        return move_axis(softmax(move_axis(x, axis, -1)), -1, axis);
    }
  }

  Value normalized(Value x, const Dims& axes) {
    const Value centered = chance(4) ? x : x - reduce(Op::MEAN, x, axes, true);
    const Value variance = reduce(Op::MEAN, chance(2) ? square(centered) : pow(centered, 2), axes, true) + 0.5;
    return chance(2) ? centered / sqrt(variance) : centered * rsqrt(variance);
  }

  Value image_layer(Value x) {
    const int64_t channels = x.size(3).value();
    const auto sliding = [&](Op op, std::initializer_list<Option> more = {}) {
      Operation operation(op, more);
      for (const Option& option :
           {Option("stride_w", 1), Option("stride_h", 1), Option("fused_activation_function", activation())})
        operation.options.set(option);
      return operation;
    };
    switch (below(5)) {
      case 0:
        return make(sliding(Op::DEPTHWISE_CONV_2D, {{"depth_multiplier", 2}}),
                    {x, weights({1, 2, 1, 2 * channels}), weights({2 * channels})});
      case 1:
        return make(sliding(Op::MAX_POOL_2D, {{"filter_width", 2}, {"filter_height", 2}}), {x});
      case 2:
        return make(sliding(Op::CONV_2D, {{"padding", Padding::VALID}}),
                    {pad(x, {0, 1, 0, 0}, {0, 1, 0, 0}), weights({2, 3, 1, channels}), weights({2})});
      default:
        return make(sliding(Op::CONV_2D), {x, weights({channels, 1, 1, channels}), weights({channels})});
    }
  }

  Value layer(Value x) {
    if (x.rank() == 4 && x.size(1).is_constant() && !chance(4)) {
      if (!chance(4)) return channels_first(image_layer(channels_last(x)));
      if (chance(2) || x.size(1).value() % 2 != 0) return normalized(x, {2, 3});
      return reshape(normalized(reshape(x, {x.size(0), 2, x.size(1).value() / 2 * x.size(2) * x.size(3)}), {2}),
                     x.shape());
    }
    if (!x.size(-1).is_constant() || chance(3)) return normalized(x, {-1});
    if (x.rank() == 4 && chance(2)) return image_layer(x);
    return fully_connected(x, weights({3, x.size(-1).value()}), chance(2) ? weights({3}) : Value());
  }

  Graph& graph_;
  std::minstd_rand random_;
  std::vector<Value> values_;
};

// Each rule that keeps the results and the interface, with even odds.
std::vector<std::string> random_flags(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::string> flags;
  for (const PassInfo& pass : list_passes()) {
    const bool is_rewrite = pass.level || pass.name.starts_with("decompose_") || pass.name.starts_with("replace_") ||
                            pass.name == "expand_broadcast_const" || pass.name == "fuse_preactivation_batchnorm";
    if (is_rewrite && random() % 2 == 0) flags.push_back(cat("--", pass.name));
  }
  return flags;
}

// CIRCLET_SEEDS=100000 makes a longer search of it.
TEST(RandomGraphs, KeepTheirValuesUnderEveryRuleSet) {
  const char* seeds = std::getenv("CIRCLET_SEEDS");
  std::set<std::string> fired;
  for (unsigned seed = 1; seed <= (seeds ? std::stoul(seeds) : 200) && !HasFailure(); ++seed) {
    for (const Rewrites& options : {Rewrites{.level = 1, .verifies = true}, Rewrites{.verifies = true},
                                    Rewrites{.format = Format::Tflite, .verifies = true}, only(random_flags(seed))}) {
      Model model;
      const RandomGraph graph(model, seed * 7919);
      SCOPED_TRACE(cat("seed ", seed, ", -O", options.level, " ", join(options.flags, " "), "\n",
                       to_text(model, {.types = true})));
      Firings firings;
      ASSERT_NO_THROW(firings = optimize_and_compare(model, options));
      for (const auto& [name, count] : firings) {
        fired.insert(name);
        if (options.level == 0)
          EXPECT_TRUE(name.starts_with("resolve_") || std::ranges::contains(options.flags, "--" + name)) << name;
      }
    }
  }
  EXPECT_GE(fired.size(), 35) << "the graphs no longer exercise the rules: " << join(fired);
}

}  // namespace
}  // namespace circlet
