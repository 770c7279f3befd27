// Changes a protobuf message field by field. Changed bytes mostly spoil a length, and then only the parser is tested.
#pragma once

#include <random>

#include "formats/onnx/lowering.h"
#include "formats/onnx/wire.h"
#include "target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace circlet {

class WireMutator {
 public:
  explicit WireMutator(unsigned seed) : random_(seed) {}

  // `donor` supplies fields to graft in. Empty if `model` is no message.
  std::string mutated(std::string_view model, std::string_view donor) {
    Fields fields = parsed(model, 0, 0);
    Fields others = parsed(donor, 0, 0);
    std::vector<Place> grafts;
    collect(others, grafts);
    for (size_t changes = 1 + below(3); changes > 0 && !fields.empty(); --changes) {
      std::vector<Place> places;
      collect(fields, places);
      change(places[below(places.size())], grafts);
    }
    return encoded(fields);
  }

 private:
  using WireType = onnx::WireType;
  struct Field {
    uint64_t path;  // The field numbers that lead to it, a byte each.
    uint32_t number;
    WireType type;
    std::string payload;
    std::vector<Field> children;
  };
  using Fields = std::vector<Field>;
  using Place = std::pair<Fields*, size_t>;

  static Fields parsed(std::string_view bytes, uint64_t path, int depth) {
    constexpr int kDeepest = 12;
    if (depth > kDeepest) return {};
    const SourcePtr source = as_source(std::as_bytes(std::span(bytes)));
    Fields fields;
    try {
      for (onnx::WireReader reader(*source); const auto field = reader.next();) {
        const std::string_view payload = bytes.substr(field->payload, field->end - field->payload);
        Field& added = fields.emplace_back(path << 8 | field->number, field->number, field->type, std::string(payload));
        if (added.type == WireType::Delimited) added.children = parsed(payload, added.path, depth + 1);
      }
    } catch (const Error&) {
      return {};
    }
    return fields;
  }

  static std::string varint(uint64_t number) {
    return number < 0x80 ? std::string(1, static_cast<char>(number))
                         : static_cast<char>(number | 0x80) + varint(number >> 7);
  }

  static std::string encoded(const Fields& fields) {
    std::string bytes;
    for (const Field& field : fields) {
      const std::string payload = field.children.empty() ? field.payload : encoded(field.children);
      bytes += varint(uint64_t{field.number} << 3 | std::to_underlying(field.type));
      bytes += (field.type == WireType::Delimited ? varint(payload.size()) : "") + payload;
    }
    return bytes;
  }

  static void collect(Fields& fields, std::vector<Place>& places) {
    for (size_t i = 0; i < fields.size(); ++i) {
      places.emplace_back(&fields, i);
      collect(fields[i].children, places);
    }
  }

  void change(Place place, std::vector<Place> grafts) {
    Fields& siblings = *place.first;
    const auto field = siblings.begin() + static_cast<ptrdiff_t>(place.second);
    const auto at = [](Place other) -> const Field& { return (*other.first)[other.second]; };
    // The last two numbers tell what a field is, in a subgraph too.
    std::erase_if(grafts, [&](Place other) { return static_cast<uint16_t>(at(other).path ^ field->path) != 0; });
    const size_t choice = below(8);
    if (choice == 0)
      siblings.erase(field);
    else if (choice == 1 && !grafts.empty())
      siblings.insert(field, at(grafts[below(grafts.size())]));
    else if ((choice == 2 || !field->children.empty()) && !grafts.empty())
      *field = at(grafts[below(grafts.size())]);
    else
      change_value(*field);
  }

  void change_value(Field& field) {
    constexpr uint16_t kOpType = 1 << 8 | 4;
    std::string& bytes = field.payload;
    const auto overwrite = [&](auto value) {
      std::memcpy(&bytes[below(bytes.size() / sizeof value) * sizeof value], &value, sizeof value);
    };
    field.children.clear();
    if (field.type == WireType::Varint) {
      bytes = varint(odd_integer());
    } else if (static_cast<uint16_t>(field.path) == kOpType) {
      const std::string_view name = std::next(onnx::lowerings().begin(), below(onnx::lowerings().size()))->first;
      bytes = name.substr(name.rfind('.') + 1);
    } else if (!bytes.empty() && bytes.size() % 8 == 0 && below(2) == 0) {
      overwrite(odd_integer());
    } else if (!bytes.empty() && bytes.size() % 4 == 0) {
      constexpr std::array kOddFloats{0.0F, -0.0F, 1.0F, -1.0F, 0.5F, 1e-40F, 1e-9F, 3e9F, 3e38F, INFINITY, NAN};
      overwrite(kOddFloats[below(kOddFloats.size())]);
    } else {
      const size_t size = bytes.size();
      bytes.resize(size + 16);
      bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
    }
  }

  // Small, or next to a power of two.
  uint64_t odd_integer() {
    constexpr std::array kBits{8, 16, 24, 31, 32, 62, 63};
    if (below(3) > 0) return below(24) - 5;
    const uint64_t number = (uint64_t{1} << kBits[below(kBits.size())]) + below(3) - 1;
    return below(4) == 0 ? -number : number;
  }

  size_t below(size_t bound) { return random_() % bound; }

  std::minstd_rand random_;
};

}  // namespace circlet
