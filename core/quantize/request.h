// What the user asks of the quantizer. wasm/src/types.ts documents the fields that JSON has.
#pragma once

#include <map>

#include "formats/numpy/files.h"
#include "support/progress.h"

namespace circlet {

namespace quantize {
class Crew;
}

enum class Scheme : uint8_t { Fp16, Int8Weights, Int4Weights, Int8, Uint8, Int16 };
// In the order of Scheme.
constexpr std::array<std::string_view, 6> kSchemeNames{"fp16", "int8-weights", "int4-weights",
                                                       "int8", "uint8",        "int16"};

inline std::string to_text(Scheme scheme) { return std::string(kSchemeNames.at(static_cast<size_t>(scheme))); }
inline bool quantizes_activations(Scheme scheme) { return scheme >= Scheme::Int8; }

// What shares one scale among a layer's weights.
enum class Granularity : uint8_t { Channel, Layer };

// One sample, or several that are stacked along a first axis. It is loaded again for each pass over the samples.
struct SampleFile {
  std::string name;
  std::function<NamedArrays()> load;  // By input. The name '' stands for the only one.
};

SampleFile numpy_sample_file(SourcePtr source);

// The host supplies this beside the JSON.
struct Calibration {
  std::vector<SampleFile> files;
  Progress progress;
  quantize::Crew* crew = nullptr;  // Null to work alone.
};

// Another scheme for a source node, as ONE's quant_config gives it. JSON does not have these.
struct LayerScheme {
  Scheme scheme;
  Granularity granularity;
};
using LayerSchemes = std::map<std::string, LayerScheme>;

struct QuantizeOptions {
  std::optional<Scheme> quantize;
  std::optional<Granularity> granularity;  // The finest that the target has, unless it is given.
  std::vector<std::string> keep_float;     // Source nodes.
  std::optional<double> min_snr;           // In dB, for each output.
  Calibration calibration;
  LayerSchemes layer_schemes;
};

}  // namespace circlet
