#include "one/config.h"

#include <algorithm>

#include "one/ini.h"

namespace circlet {
namespace {

using namespace ini;

constexpr std::string_view kTools[] = {"one-import-onnx", "one-import-tflite", "one-optimize", "one-quantize"};

constexpr std::string_view kForTensorFlow = "as in ONE, it is for TensorFlow's models only";
constexpr IdleOption kIdleImportOptions[] = {
    {"unroll_rnn", "Circlet converts recurrent layers in any case"},
    {"unroll_lstm", "Circlet converts recurrent layers in any case"},
    {"keep_io_order", "the order is always kept"},
    {"save_intermediate", "there are no intermediate files"},
    {"experimental_disable_batchmatmul_unfold", "BATCH_MATMUL is never unfolded"},
    {"force_ext", "there is only one importer"},
    {"disable_ext", "there is only one importer"},
    {"input_arrays", kForTensorFlow, true},
    {"output_arrays", kForTensorFlow, true},
    {"model_format", kForTensorFlow, true},
    {"converter_version", kForTensorFlow, true},
    {"input_shapes", "as in ONE, it is for TensorFlow's models only. `circlet convert --input-shape` sets shapes",
     true},
};

std::optional<PassInfo> pass_named(std::string_view name) {
  const std::vector<PassInfo>& passes = list_passes();
  const auto pass = std::ranges::find(passes, name, &PassInfo::name);
  return pass == passes.end() ? std::nullopt : std::optional(*pass);
}

// These three return whether the entry is one of their kind.
bool read_rule(const Entry& entry, OneStep& step) {
  const auto pass = pass_named(entry.key);
  if (!pass || (step.tool == "one-quantize" && entry.key != "generate_profile_data")) return false;
  const std::string value = entry.value.value_or("");
  if (!pass->takes_value) {
    step.options.flags.push_back(cat(is_on(entry) ? "--" : "--no-", entry.key));
  } else if (!value.empty()) {
    step.options.flags.push_back(cat("--", entry.key, "=", value));
  }
  return true;
}

bool read_idle_option(const Entry& entry, OneStep& step) {
  const auto* option = std::ranges::find(kIdleImportOptions, entry.key, &IdleOption::name);
  if (option == std::end(kIdleImportOptions)) return false;
  if (option->takes_value ? entry.value != "" : is_on(entry)) step.notes.push_back(option->note());
  return true;
}

bool read_quantize_key(const Entry& entry, OneStep& step) {
  const auto key = std::ranges::find(quantize_keys(), entry.key, [](const auto& key) { return lower_case(key.name); });
  if (key == quantize_keys().end()) return false;
  if (key->kind == QuantizeKey::Kind::Switch ? is_on(entry) : entry.value != "")
    step.quantize_keys[std::string(key->name)] = {entry.value.value_or("")};
  return true;
}

OneStep read_step(const Sections& sections, const std::string& tool, const std::string& section) {
  OneStep step(tool);
  const bool quantizes = tool == "one-quantize";
  for (const Entry& entry : section_named(sections, section)) {
    if (entry.key == "input_path") {
      step.input = entry.value.value_or("");
    } else if (entry.key == "output_path") {
      step.output = entry.value.value_or("");
    } else if (entry.key == "verbose" || read_rule(entry, step)) {
      continue;
    } else if (!(quantizes ? read_quantize_key(entry, step) : read_idle_option(entry, step)) && !entry.is_variable) {
      fail("line ", entry.line, " of the configuration: [", section, "] has no key '", entry.key, "'; ",
           quantizes ? "`circlet one-quantize --help` lists them" : "`circlet passes` lists the rules");
    }
  }
  return step;
}

std::vector<OneStep> read_steps(const Sections& sections) {
  std::set<std::string> tools;
  int level = 0;
  for (const Entry& entry : section_named(sections, "onecc")) {
    if (entry.key == "include") {
      // Of several groups, the last takes effect.
      const std::string groups = entry.value.value_or("");
      if (!groups.empty()) level = level_of_group(std::string_view(groups).substr(groups.find_last_of(" \t\n,") + 1));
    } else if ((!entry.is_variable || entry.key.starts_with("one-")) && is_on(entry)) {
      tools.insert(OneStep(entry.key).tool);
    }
  }
  std::vector<OneStep> steps;
  for (const std::string_view tool : kTools) {
    const std::string name(tool);
    if (!tools.contains(name)) continue;
    steps.push_back(read_step(sections, name, name));
    if (tool == "one-optimize") steps.back().options.level = level;
  }
  if (steps.empty()) fail("the configuration's [onecc] section switches no step on");
  return steps;
}

// Split as a shell would, but with nothing expanded.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  char quote = 0;  // The one that is open.
  for (const std::string_view whole : split_text(text, '\n')) {
    std::string_view line = trimmed(whole).starts_with('#') ? "" : trimmed(whole);
    if (line.ends_with('\\')) line.remove_suffix(1);
    for (const char letter : cat(line, ' ')) {
      if (quote && letter == quote) {
        quote = 0;
      } else if (!quote && (letter == '"' || letter == '\'')) {
        quote = letter;
      } else if (quote || (letter != ' ' && letter != '\t')) {
        words.back() += letter;
      } else if (!words.back().empty()) {
        words.emplace_back();
      }
    }
  }
  std::erase(words, "");
  return words;
}

// Levels and flags cannot say it, and to leave it out would give a float model unasked.
[[noreturn]] void refuse_quantize_step() {
  unsupported("the one-quantize step reads files, so only the `circlet` command runs it. Here, leave it out and use ",
              "the options for quantizing");
}

// From a pasted command line, such as `$ onecc optimize -i a.circle -o b.circle -O1 --fuse_instnorm`.
LevelAndFlags command_options(std::string_view text) {
  LevelAndFlags options = OneStep("one-optimize").options;
  const std::vector<std::string> words = words_of(text);
  bool names_tool = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto take_value = [&] {
      if (word + 1 == words.end()) misuse(*word, " needs a value");
      ++word;
      return *word;
    };
    const std::string name = word->substr(0, word->find('='));
    const bool has_value = name != *word;
    const std::string program = word->substr(word->find_last_of('/') + 1);
    const auto pass = pass_named(name.starts_with("--") ? name.substr(2) : name);
    if (name == "-C" || name == "--config") misuse("the command reads a .cfg file; give that file's text instead");
    if (name == "-i" || name == "-o" || name == "--input_path" || name == "--output_path") {
      if (!has_value) take_value();
    } else if (word->starts_with("-O")) {
      std::string group = word->substr(2);
      if (group.empty()) group = take_value();
      options.level = level_of_group(group);
    } else if (*word == "-p") {
      options.flags.emplace_back("--generate_profile_data");
    } else if (pass || word->starts_with("--")) {
      std::string flag = cat(word->starts_with("--") ? "" : "--", *word);
      if (pass && pass->takes_value && !has_value) flag += "=" + take_value();
      options.flags.push_back(flag);
    } else if (program == "circle2circle" || program == "onecc" || program == "one-import" || program == "circlet") {
      names_tool = true;
    } else if (*word == "convert" && word != words.begin() && word[-1].ends_with("circlet")) {
      options = {};
    } else if (*word == "quantize" || program == "one-quantize" || program == "circle-quantizer") {
      refuse_quantize_step();
    } else if (program.starts_with("one-") && !program.contains('.')) {
      const OneStep step(program);  // Throws for a tool that Circlet lacks.
      names_tool = true;
    } else if (*word != "-V" && (word->starts_with('-') || (!names_tool && *word != "$"))) {
      misuse("'", *word, "' is neither a flag nor one of ONE's commands");
    }
  }
  return options;
}

LevelAndFlags file_options(std::string_view text) {
  const Sections sections = parse_sections(text);
  // A file such as ONE's O1.cfg has no [onecc].
  if (!sections.contains("onecc")) return read_step(sections, "one-optimize", "one-optimize").options;
  LevelAndFlags options;
  for (const OneStep& step : read_steps(sections)) {
    if (step.tool == "one-quantize") refuse_quantize_step();
    options.level = step.options.level;
    options.flags.insert(options.flags.end(), step.options.flags.begin(), step.options.flags.end());
  }
  return options;
}

}  // namespace

OneStep::OneStep(std::string name) : tool(std::move(name)) {
  if (!std::ranges::contains(kTools, tool)) {
    unsupported("Circlet has no ", tool, " step. It has ", join(kTools),
                "; switch the others off, and run them with ONE");
  }
  options.level = 0;
  if (tool == "one-import-onnx")
    options.flags = {"--fold_constants", "--fuse_activation_function", "--fuse_add_with_fully_connected"};
  if (tool == "one-optimize") options.flags = {"--separate_tconv_activation"};
}

int level_of_group(std::string_view name) {
  const std::string_view digit = name.starts_with('O') || name.starts_with('o') ? name.substr(1) : name;
  if (digit != "0" && digit != "1" && digit != "2")
    misuse("there is no group of rules '", name, "'; Circlet has O0, O1 and O2");
  return digit[0] - '0';
}

std::vector<OneStep> onecc_steps(std::string_view text) { return read_steps(parse_sections(text)); }

OneStep onecc_step(std::string_view text, const std::string& tool, const std::string& section) {
  return read_step(parse_sections(text), tool, section);
}

std::span<const IdleOption> idle_import_options() { return kIdleImportOptions; }

LevelAndFlags config_options(std::string_view given) {
  const std::string text = plain_text(given);
  const auto opens_section = [](std::string_view line) { return trimmed(line).starts_with('['); };
  LevelAndFlags options =
      std::ranges::any_of(split_text(text, '\n'), opens_section) ? file_options(text) : command_options(text);
  settings_of({.level = options.level, .flags = options.flags});  // Throws for a flag that does not exist.
  return options;
}

void apply_config(OptimizeOptions& options) {
  const std::string text = std::exchange(options.config, {});
  if (trimmed(text).empty()) return;
  const LevelAndFlags configured = config_options(text);
  options.level = options.level.value_or(configured.level);
  options.flags.insert_range(options.flags.begin(), configured.flags);
}

}  // namespace circlet
