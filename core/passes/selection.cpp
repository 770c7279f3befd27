#include "passes/selection.h"

#include <algorithm>

namespace circlet::passes {
namespace {

constexpr std::string_view kNotSupported = "Not supported";

// optimize() carries these out itself.
constexpr PassInfo kOptions[] = {
    {"convert_nchw_to_nhwc", "Gives each stretch of the graph the layout that needs the fewest transposes", 2},
    {"nchw_to_nhwc_input_shape", "Makes the rank-4 inputs NHWC", kOnRequest},
    {"nchw_to_nhwc_output_shape", "Makes the rank-4 outputs NHWC", kOnRequest},
    {"remove_duplicate_const", "Makes equal constants one tensor", 2},
    {"dynamic_batch_to_single_batch", "Sets an open first size of each input to 1", kOnRequest},
    {"change_outputs", "Makes the named tensors the outputs, and drops what they do not need", kOnRequest, true},
    {"exp_disable_sep_transposeconv_actfunc", "The same as --no-separate_tconv_activation", kOnRequest},
    {"generate_profile_data", "Writes ONE's tables that map each operator to its source nodes", kOnRequest},
    {"mute_warnings", "Leaves warnings out of the report", kOnRequest},
    {"disable_validation", "Has no effect: a rewrite never changes an output's type or shape", kOnRequest},
    {"verbose", "Has no effect: the report is always made", kOnRequest},
    {"fuse_bcq", kNotSupported, kOnRequest},
    {"sparsify_tensor", kNotSupported, kOnRequest, true},
    {"sparsify_traversal_order", kNotSupported, kOnRequest, true},
    {"sparsify_format", kNotSupported, kOnRequest, true},
    {"sparsify_block_size", kNotSupported, kOnRequest, true},
    {"sparsify_block_map", kNotSupported, kOnRequest, true},
};

struct Flag {
  std::string_view name, value;
  bool on;
};

Flag parse_flag(std::string_view text) {
  if (!text.starts_with("--")) misuse("'", text, "' is no flag: a flag starts with --");
  text.remove_prefix(2);
  const bool on = !text.starts_with("no-");
  if (!on) text.remove_prefix(3);
  const size_t equals = text.find('=');
  return {text.substr(0, equals), equals == std::string_view::npos ? "" : text.substr(equals + 1), on};
}

}  // namespace

Rules all_rules(const Setup& setup) {
  Rules rules;
  for (const Rules& family :
       {folding_rules(setup), duplicate_rules(), custom_rules(), activation_rules(), norm_rules(), rope_rules(),
        reshape_rules(), transpose_rules(), slice_rules(), scale_shift_rules(), arithmetic_rules(), clamp_rules(),
        matmul_rules(), convolution_rules(), quantization_rules(), decomposition_rules(), recurrent_rules()}) {
    rules.insert(rules.end(), family.begin(), family.end());
  }
  for (const PassInfo& option : kOptions) rules.push_back({option, Stage::Fuse, {}, {}});
  return rules;
}

Selection::Selection(const OptimizeOptions& options, Format source) {
  if (options.level < 0 || options.level > 2) misuse("there is no level ", options.level, "; use 0, 1 or 2");
  Setup setup{options.level, source, options.target, {}};
  for (const std::string& text : options.flags) {
    if (const Flag flag = parse_flag(text); flag.on) setup.requested.emplace(flag.name);
  }
  rules_ = all_rules(setup);
  choose_defaults(setup, options.nhwc_io);

  for (const std::string& text : options.flags) {
    const auto [name, value, on] = parse_flag(text);
    const auto rule = std::ranges::find(rules_, name, [](const Rule& known) { return known.info.name; });
    if (rule == rules_.end()) misuse("there is no flag --", name, "; `circlet passes` lists them");
    if (on && rule->info.description == kNotSupported) unsupported("--", name, " is not supported");
    const bool needs_value = on && rule->info.takes_value;
    if (needs_value == value.empty()) misuse("--", name, needs_value ? " needs a value" : " takes no value");
    if (on) {
      chosen_.insert_or_assign(std::string(name), value);
    } else {
      chosen_.erase(std::string(name));
    }
  }
  if (has("exp_disable_sep_transposeconv_actfunc")) chosen_.erase("separate_tconv_activation");
}

void Selection::choose_defaults(const Setup& setup, bool nhwc_io) {
  const auto turn_on = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) chosen_.emplace(name, "");
  };
  for (const Rule& rule : rules_) {
    // ONE's layout pass brings its resolve_ rules along.
    const bool comes_along = rule.info.name.starts_with("resolve_") && setup.requested.contains("convert_nchw_to_nhwc");
    if (rule.info.level <= setup.level || comes_along) turn_on({rule.info.name});
  }
  if (nhwc_io) turn_on({"convert_nchw_to_nhwc", "nchw_to_nhwc_input_shape", "nchw_to_nhwc_output_shape"});
  // LiteRT has no Erf, and neither has luci-interpreter.
  if (setup.source == Format::Onnx || setup.target == Format::Tflite) turn_on({"fuse_gelu", "decompose_erf"});
  if (setup.target == Format::Tflite) {
    turn_on({"decompose_instnorm", "decompose_rmsnorm", "decompose_rope", "decompose_gru"});
    for (const char* name : {"fuse_instnorm", "fuse_rmsnorm", "separate_tconv_activation"}) chosen_.erase(name);
  }
}

bool Selection::rewrites() const { return !rules(Stage::Recognize, Stage::Lower).empty(); }

RuleIndex Selection::rules(Stage first, Stage last) const {
  std::vector<const Rule*> rules;
  for (const Rule& rule : rules_) {
    if (rule.matcher && rule.stage >= first && rule.stage <= last && has(rule.info.name)) rules.push_back(&rule);
  }
  return RuleIndex(std::move(rules));
}

RuleIndex Selection::named(std::initializer_list<std::string_view> names) const {
  std::vector<const Rule*> rules;
  for (const Rule& rule : rules_) {
    if (std::ranges::contains(names, rule.info.name)) rules.push_back(&rule);
  }
  return RuleIndex(std::move(rules));
}

}  // namespace circlet::passes
