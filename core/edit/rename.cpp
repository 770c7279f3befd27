// Renaming inputs and outputs, and their keys in the signatures.
#include <algorithm>

#include "edit/steps.h"

namespace circlet {
namespace {

// OLD=NEW has been split at its last `=`, but either name may hold one.
std::pair<std::string, std::string> split_at_port(const std::pair<std::string, std::string>& given,
                                                  const std::vector<std::string>& ports) {
  if (std::ranges::contains(ports, given.first)) return given;
  const std::string whole = cat(given.first, "=", given.second);
  for (size_t at = whole.find('='); at != std::string::npos; at = whole.find('=', at + 1)) {
    if (std::ranges::contains(ports, whole.substr(0, at))) return {whole.substr(0, at), whole.substr(at + 1)};
  }
  fail("there is no input or output called '", given.first, "' to rename; did you mean ",
       quoted_list(nearest_words(given.first, ports, 3), "or"), "?");
}

std::map<std::string, std::string> checked_names(const ByName<std::string>& given, std::vector<std::string> ports) {
  std::map<std::string, std::string> names;
  for (const auto& entry : given) {
    const auto [from, to] = split_at_port(entry, ports);
    if (trimmed(to).empty() || to.contains('\0')) misuse("'", from, "' needs a new name");
    if (names.try_emplace(from, to).first->second != to) misuse("'", from, "' is given two new names");
  }
  std::map<std::string, std::string> owners;
  for (const std::string& port : ports) {
    const std::string& name = names.contains(port) ? names.at(port) : port;
    const std::string& owner = owners.try_emplace(name, port).first->second;
    if (owner != port) fail("'", owner, "' and '", port, "' would both be called '", name, "'");
  }
  return names;
}

void rename_in_signatures(Model& model, Side side, size_t position, const std::string& name) {
  for (Signature& signature : model.signatures) {
    if (signature.graph != &model.main()) continue;
    for (auto& [key, port] : side == Side::Input ? signature.inputs : signature.outputs) {
      if (port == position) key = name;
    }
  }
}

void require_distinct_keys(const Model& model) {
  for (const Signature& signature : model.signatures) {
    for (const auto* ports : {&signature.inputs, &signature.outputs}) {
      std::map<std::string_view, size_t> owners;
      for (const auto& [key, position] : *ports) {
        if (owners.try_emplace(key, position).first->second != position)
          fail("the signature '", signature.key, "' has the name '", key, "' for another tensor already");
      }
    }
  }
}

}  // namespace

void rename_ports(Model& model, const ByName<std::string>& given) {
  if (given.empty()) return;
  Graph& graph = model.main();
  std::vector<std::string> all = port_names(model, Side::Input);
  all.append_range(port_names(model, Side::Output));
  const std::map<std::string, std::string> names = checked_names(given, all);

  // An inner tensor gives its name up, so that a file does not have it twice.
  std::set<std::string_view> new_names;
  for (const auto& [from, to] : names) new_names.insert(to);
  const std::array ports{ports_of(model, Side::Input), ports_of(model, Side::Output)};
  for (Tensor& tensor : graph.all_tensors()) {
    const bool is_inner = !Value(&tensor).is_output() && (tensor.producer || tensor.data);
    if (is_inner && new_names.contains(tensor.origin.name)) tensor.origin = {};
  }
  for (const Side side : {Side::Input, Side::Output}) {
    const std::vector<Output>& list = ports[side == Side::Output];
    for (size_t position = 0; position < list.size(); ++position) {
      const auto& [name, value] = list[position];
      if (!names.contains(name)) continue;
      if (side == Side::Input)
        value.tensor().origin.name = names.at(name);
      else
        graph.set_output(position, {names.at(name), value});
      rename_in_signatures(model, side, position, names.at(name));
      model.interface_changes.push_back({side, position, InterfaceChange::Renamed{name, names.at(name)}});
    }
  }
  require_distinct_keys(model);
}

}  // namespace circlet
