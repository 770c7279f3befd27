// What the fuzz targets share. An Error is the right answer to bad input; anything else that is thrown is a finding.
#pragma once

#include "api/flags.h"
#include "api/json.h"
#include "api/session.h"

namespace circlet {

template <class Action>
void expect_error_at_worst(Action action) {
  try {
    action();
  } catch (const Error&) {
    return;
  }
}

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline SourcePtr as_source(std::span<const std::byte> bytes) {
  return memory_source("model", {bytes.begin(), bytes.end()});
}

// Inference, optimization and writing, as far as the model gets.
inline void exercise(const Session& session, const OptimizeOptions& options) {
  expect_error_at_worst([&] { to_json(session.inspect({options.shapes})); });
  expect_error_at_worst([&] {
    constexpr uint64_t kMostRead = 1 << 20;
    for (const OutputFile& file : session.convert({options}).files) {
      Bytes head(std::min(file.plan.size(), kMostRead));
      file.plan.read(0, head);
    }
  });
}

// Whether a run is sure to be short.
inline bool is_small(Model& model) {
  constexpr int64_t kMostElements = 2048;
  return model.graphs.size() == 1 && std::ranges::all_of(model.main().all_tensors(), [](const Tensor& tensor) {
           return tensor.type().is_fixed() && element_count(to_dims(*tensor.type().shape)) <= kMostElements;
         });
}

// Every third of the rules that no level includes. Some undo each other.
inline OptimizeOptions optional_rules(size_t phase) {
  std::vector<std::string> flags;
  for (const PassInfo& pass : list_passes()) {
    if (!pass.level && !pass.takes_value && ++phase % 3 == 0) flags.push_back(cat("--", pass.name));
  }
  return {.flags = flags};
}

// The length picks the options, so that one corpus covers them all.
inline void exercise_model(const uint8_t* data, size_t size) {
  expect_error_at_worst([&] {
    const Session session(as_source(std::as_bytes(std::span(data, size))),
                          [](const std::string&) { return memory_source("data", Bytes(4096)); });
    static const std::vector<OptimizeOptions> requests{{},
                                                       {},
                                                       {.format = Format::Tflite},
                                                       {.level = 0},
                                                       {.level = 1},
                                                       {.format = Format::Onnx},
                                                       {.io_layout = IoLayout::Nhwc},
                                                       {.shapes = {.input_shapes = {{"", parse_shape("2,4,6,4")}}}},
                                                       optional_rules(0),
                                                       optional_rules(1),
                                                       optional_rules(2)};
    const OptimizeOptions& options = requests[size % requests.size()];
    exercise(session, options);
    if (size % 3 == 0) to_json(session.drawing({options}).view);
    if (is_small(*session.load(options.shapes))) to_json(session.verify({options}, {}));
  });
}

}  // namespace circlet
