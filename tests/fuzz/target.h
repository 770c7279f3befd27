// What the fuzz targets share. An Error is the right answer to bad input; anything else that is thrown is a finding.
#pragma once

#include <nlohmann/json.hpp>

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
inline void exercise(const Session& session, Json request) {
  expect_error_at_worst([&] { dump(session.inspect(request)); });
  expect_error_at_worst([&] {
    constexpr uint64_t kMostRead = 1 << 20;
    for (const OutputFile& file : session.convert(request).files) {
      Bytes head(std::min(file.plan.size(), kMostRead));
      file.plan.read(0, head);
    }
  });
}

// The length picks the options, so that one corpus covers them all.
inline void exercise_model(const uint8_t* data, size_t size) {
  expect_error_at_worst([&] {
    const Session session(as_source(std::as_bytes(std::span(data, size))),
                          [](const std::string&) { return memory_source("data", Bytes(4096)); });
    const std::array<Json, 8> requests{
        Json::object(),           Json::object(),
        Json::object(),           Json{{"format", "tflite"}},
        Json{{"level", 0}},       Json{{"level", 1}},
        Json{{"format", "onnx"}}, Json{{"ioLayout", "nhwc"}, {"inputShapes", {{"", "2,4,6,4"}}}}};
    exercise(session, requests[size % requests.size()]);
  });
}

}  // namespace circlet
