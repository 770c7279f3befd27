// The element types at the model's edges: which port gets which, and whether that is a cast or a matter of scales.
#include <algorithm>

#include "edit/steps.h"
#include "formats/shape_request.h"

namespace circlet {
namespace {

using namespace edits;

constexpr DType kEdgeTypes[] = {DType::FLOAT32, DType::FLOAT16, DType::FLOAT64, DType::INT8, DType::UINT8,
                                DType::INT16,   DType::INT32,   DType::INT64,   DType::BOOL};

bool computes_on_integers(Model& model) {
  return std::ranges::any_of(model.main().all_tensors(), [](Tensor& tensor) {
    return tensor.type().is_quantized() && !tensor.data && Value(&tensor).is_read();
  });
}

bool is_plain_integer(const Type& type) { return is_integer(type.dtype) && !type.is_quantized(); }

class EdgeRetyping {
 public:
  EdgeRetyping(Model& model, Side side, bool is_quantized)
      : model_(model), graph_(model.main()), side_(side), ports_(ports_of(model, side)), is_quantized_(is_quantized) {}

  // Returns those that are left for reencode().
  std::vector<PortType> cast_all(const EdgeTypes& requests) {
    std::vector<std::optional<DType>> wanted(ports_.size());
    for (const auto& [name, word] : requests) {
      const std::optional<DType> dtype = dtype_named(lower_case(trimmed(word)));
      if (!dtype) misuse("there is no type '", word, "'; an ", side_, " can be ", join(kEdgeTypes));
      if (!name.empty()) {
        wanted[find_tensor(name, port_names(model_, side_), to_text(side_))] = dtype;
        continue;
      }
      for (const size_t position : ports_suited_to(*dtype)) wanted[position] = wanted[position].value_or(*dtype);
    }
    std::vector<PortType> left;
    for (size_t i = 0; i < ports_.size(); ++i) {
      const Type old = ports_[i].value.type();
      if (!wanted[i] || wanted[i] == old.dtype) continue;
      const DType dtype = wanted[i].value();
      require_changeable(i, dtype);
      const bool has_scale = old.is_quantized() || (is_quantized_ && is_float(old.dtype) && is_integer(dtype));
      if (!has_scale || !can_be_exposed(dtype)) {
        cast(i, dtype);
        continue;
      }
      // The quantizer starts from float32.
      if (is_float(old.dtype) && old.dtype != DType::FLOAT32) cast(i, DType::FLOAT32);
      left.push_back({side_, i, dtype});
    }
    return left;
  }

  void reencode_or_cast(size_t position, DType dtype) {
    if (!can_be_exposed(ports_[position].value.dtype()) || !reencode(position, dtype)) cast(position, dtype);
  }

 private:
  // int32 is not meant for the picture, nor uint8 for the token ids beside it. A type that suits none goes for all.
  std::vector<size_t> ports_suited_to(DType dtype) const {
    if (side_ == Side::Input && can_be_exposed(dtype) && is_integer(dtype) && !is_quantized_) {
      if (std::vector<size_t> pictures = likely_pictures(graph_); !pictures.empty()) return pictures;
    }
    const bool is_for_reals = is_float(dtype) || can_be_exposed(dtype);
    std::vector<size_t> all;
    std::vector<size_t> suited;
    for (size_t i = 0; i < ports_.size(); ++i) {
      const Type& type = ports_[i].value.type();
      all.push_back(i);
      if (is_for_reals ? holds_reals(type) : is_plain_integer(type) && bit_width(type.dtype) >= 32) suited.push_back(i);
    }
    return suited.empty() ? all : suited;
  }

  [[noreturn]] void refuse(size_t position, DType dtype, std::string_view reason) const {
    const auto& [name, old] = ports_[position];
    unsupported("the ", side_, " '", name, "' is ", old.dtype(), " and cannot be made ", dtype, ": ", reason);
  }

  bool takes_raw_values(size_t position) const {
    return change_to<InterfaceChange::Normalized>(model_.interface_changes, side_, position) != nullptr;
  }

  void require_changeable(size_t position, DType dtype) const {
    const Value old = ports_[position].value;
    if (!std::ranges::contains(kEdgeTypes, dtype)) refuse(position, dtype, cat("the types are ", join(kEdgeTypes)));
    if (old.type().is_per_axis()) refuse(position, dtype, "it has a scale for each channel");
    if (old.tensor().is_variable) refuse(position, dtype, "it holds a layer's state");
  }

  void cast(size_t position, DType dtype) {
    const Value old = ports_[position].value;
    require_faithful_cast(position, dtype);
    (side_ == Side::Input ? cast_input : cast_output)(graph_, position, dtype);
    model_.interface_changes.push_back({side_, position, InterfaceChange::Retyped{old.dtype(), dtype}});
    remark_on_cast(position, dtype);
  }

  bool reencode(size_t position, DType dtype) {
    const Type from = ports_[position].value.type();
    // The bytes of a camera stand for themselves, whatever range the samples had.
    const bool is_raw = takes_raw_values(position) && dtype == DType::UINT8;
    const auto encoding = is_raw ? std::optional(Type{dtype, from.shape, quantization_of({1}, {0})}) : std::nullopt;
    const std::optional<Type> to = side_ == Side::Input ? reencode_input(graph_, position, dtype, encoding)
                                                        : reencode_output(graph_, position, dtype);
    if (!to) return false;
    model_.interface_changes.push_back({side_, position, InterfaceChange::Reencoded{from, *to}});
    if (to->is_quantized()) {
      remark(Severity::Note, position,
             cat("is ", dtype, ", with the scale ", to->quantization->scales[0], " and the zero point ",
                 to->quantization->zero_points.at(0)));
    }
    return true;
  }

  // A cast must not pass for quantizing, nor turn scores or ids into other numbers.
  void require_faithful_cast(size_t position, DType dtype) const {
    const Type& old = ports_[position].value.type();
    if (old.is_quantized()) refuse(position, dtype, "a quantized tensor can be float32, int8, uint8 or int16");
    if (!std::ranges::contains(kEdgeTypes, old.dtype) && !is_integer(old.dtype))
      refuse(position, dtype, "it holds no plain numbers");
    const bool is_input = side_ == Side::Input;
    const bool is_picture = is_input && dtype == DType::UINT8 && !is_quantized_;
    if (is_float(old.dtype) && can_be_exposed(dtype) && is_integer(dtype) && !is_picture && !takes_raw_values(position))
      refuse(position, dtype,
             cat("the layer next to it is not quantized. That takes --quantize int8, uint8 or int16, and a layer that "
                 "runs on integers",
                 is_input ? ". For raw values, give --input-mean or --input-std" : ""));
    if (is_input) return;
    if (is_float(old.dtype) && !is_float(dtype)) refuse(position, dtype, "it would lose its fractions");
    const bool has_room = bit_width(dtype) >= 32 || old.dtype == DType::BOOL;
    if (!is_float(old.dtype) && !has_room && (dtype != DType::UINT8 && dtype != DType::INT16))
      refuse(position, dtype, "its values may not fit");
  }

  void remark_on_cast(size_t position, DType dtype) {
    const DType old = ports_[position].value.dtype();
    const bool is_input = side_ == Side::Input;
    if (is_input && is_float(old) && !is_float(dtype) && !takes_raw_values(position)) {
      remark(Severity::Warning, position,
             cat("is ", dtype, ", and the model gets its whole numbers as they are. If it expects them scaled, give ",
                 "--input-mean and --input-std"));
    }
    const auto [from, to] = is_input ? std::pair(dtype, old) : std::pair(old, dtype);
    const bool may_not_fit = is_integer(to) && (is_float(from) || bit_width(from) > bit_width(to));
    if (may_not_fit) {
      remark(bit_width(to) < 32 ? Severity::Warning : Severity::Note, position,
             cat("is cast from ", from, " to ", to, ", so its values must fit in that"));
    }
  }

  void remark(Severity severity, size_t position, std::string_view predicate) {
    model_.report(severity, {}, cat(side_, " '", ports_[position].name, "' ", predicate));
  }

  Model& model_;
  Graph& graph_;
  Side side_;
  std::vector<Output> ports_;
  bool is_quantized_;
};

}  // namespace

std::vector<PortType> cast_edges(Model& model, const EditOptions& options, bool will_be_quantized) {
  if (options.input_types.empty() && options.output_types.empty()) return {};
  const bool is_quantized = will_be_quantized || computes_on_integers(model);
  // The outputs come first, so that one that is also an input is still found as it was.
  std::vector<PortType> left = EdgeRetyping(model, Side::Output, is_quantized).cast_all(options.output_types);
  left.append_range(EdgeRetyping(model, Side::Input, is_quantized).cast_all(options.input_types));
  model.main().erase_dead_nodes();
  return left;
}

void reencode_edges(Model& model, std::span<const PortType> types) {
  for (const auto& [side, position, dtype] : types)
    EdgeRetyping(model, side, /*is_quantized=*/true).reencode_or_cast(position, dtype);
  if (!types.empty()) model.main().erase_dead_nodes();
}

}  // namespace circlet
