#include "api/flags.h"

#include <algorithm>

namespace circlet {
namespace {

constexpr const char* kNotSupported = "Not supported";

std::vector<PassInfo> flags_that_are_no_rules() {
  return {
      {.name = "nchw_to_nhwc_input_shape", .description = "Makes the rank-4 inputs NHWC"},
      {.name = "nchw_to_nhwc_output_shape", .description = "Makes the rank-4 outputs NHWC"},
      {.name = "dynamic_batch_to_single_batch", .description = "Sets an open first size of each input to 1"},
      {.name = "change_outputs",
       .description = "Makes the named tensors the outputs, and drops the nodes that they do not need",
       .takes_value = true},
      {.name = "exp_disable_sep_transposeconv_actfunc", .description = "The same as --no-separate_tconv_activation"},
      {.name = "generate_profile_data",
       .description = "Writes ONE's tables that map each operator to its source nodes"},
      {.name = "mute_warnings", .description = "Leaves warnings out of the report"},
      {.name = "disable_validation", .description = "Has no effect: a rewrite never changes an output's type or shape"},
      {.name = "verbose", .description = "Has no effect: the report is always made"},
      {.name = "fuse_bcq", .description = kNotSupported},
      {.name = "sparsify_tensor", .description = kNotSupported, .takes_value = true},
      {.name = "sparsify_traversal_order", .description = kNotSupported, .takes_value = true},
      {.name = "sparsify_format", .description = kNotSupported, .takes_value = true},
      {.name = "sparsify_block_size", .description = kNotSupported, .takes_value = true},
      {.name = "sparsify_block_map", .description = kNotSupported, .takes_value = true},
  };
}

struct Flag {
  std::string name;
  std::string value;
  bool is_on;
};

Flag parse_flag(std::string_view text) {
  if (!text.starts_with("--")) misuse("'", text, "' is no flag: a flag starts with --");
  text.remove_prefix(2);
  const bool is_on = !text.starts_with("no-");
  if (!is_on) text.remove_prefix(3);
  const size_t equals = text.find('=');
  Flag flag{.name = std::string(text.substr(0, equals)), .is_on = is_on};
  if (equals != std::string_view::npos) flag.value = text.substr(equals + 1);

  const auto known = std::ranges::find(list_passes(), flag.name, &PassInfo::name);
  if (known == list_passes().end()) misuse("there is no flag --", flag.name, "; `circlet passes` lists them");
  if (is_on && known->description == kNotSupported) unsupported("--", flag.name, " is not supported");
  const bool needs_value = is_on && known->takes_value;
  if (needs_value == flag.value.empty()) misuse("--", flag.name, needs_value ? " needs a value" : " takes no value");
  return flag;
}

}  // namespace

Settings settings_of(const OptimizeOptions& options) {
  if (!trimmed(options.config).empty()) bug("a configuration has not been applied");
  const int64_t level = options.level.value_or(2);
  if (level < 0 || level > 2) misuse("the level is ", level, "; it can be 0, 1 or 2");

  Settings settings{.rules = {.level = static_cast<int>(level)}};
  RuleRequest& rules = settings.rules;
  if (options.io_layout) {
    for (const char* name : {"convert_nchw_to_nhwc", "nchw_to_nhwc_input_shape", "nchw_to_nhwc_output_shape"})
      rules.switches[name] = true;
  }
  for (const std::string& text : options.flags) {
    const Flag flag = parse_flag(text);
    rules.switches[flag.name] = flag.is_on;
    if (flag.name != "change_outputs") continue;
    settings.change_outputs.clear();
    if (!flag.is_on) continue;
    for (const std::string_view piece : split_text(flag.value, ',')) settings.change_outputs.emplace_back(piece);
  }
  if (rules.switches_on("exp_disable_sep_transposeconv_actfunc")) rules.switches["separate_tconv_activation"] = false;
  settings.writes_origins = rules.switches_on("generate_profile_data");
  settings.mutes_warnings = rules.switches_on("mute_warnings");
  settings.edges.single_batch = rules.switches_on("dynamic_batch_to_single_batch");

  // As in ONE, the edges change their layout only along with the rest.
  const bool nhwc_inputs = rules.switches_on("nchw_to_nhwc_input_shape");
  const bool nhwc_outputs = rules.switches_on("nchw_to_nhwc_output_shape");
  if (level == 2 ? !rules.switches_off("convert_nchw_to_nhwc") : rules.switches_on("convert_nchw_to_nhwc")) {
    settings.edges.nhwc_inputs = nhwc_inputs;
    settings.edges.nhwc_outputs = nhwc_outputs;
  } else if (nhwc_inputs || nhwc_outputs) {
    settings.warnings.emplace_back("without --convert_nchw_to_nhwc, the inputs and outputs keep their layout");
  }
  return settings;
}

bool is_edit_flag(std::string_view text) {
  const std::string name = parse_flag(text).name;
  return name == "change_outputs" || name == "dynamic_batch_to_single_batch" || name.starts_with("nchw_to_nhwc_");
}

const std::vector<PassInfo>& list_passes() {
  static const std::vector<PassInfo> kPasses = [] {
    std::vector<PassInfo> passes = flags_that_are_no_rules();
    for (const RuleSummary& rule : list_rules()) {
      passes.push_back({.name = std::string(rule.name),
                        .description = std::string(rule.description),
                        .changes_results = rule.changes_results});
      if (rule.level != kOnRequest) passes.back().level = rule.level;
    }
    std::ranges::sort(passes, {}, &PassInfo::name);
    return passes;
  }();
  return kPasses;
}

}  // namespace circlet
