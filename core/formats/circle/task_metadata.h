// TFLITE_METADATA, from which MediaPipe and the Task Library learn what each input and output means: its labels, and
// how a picture is normalized. It goes by position, so it must follow the edits.
#pragma once

#include "ir/model.h"

namespace circlet::circle {

constexpr std::string_view kTaskMetadata = "TFLITE_METADATA";

// `stored` itself if no edit bears on it. Absent, with a warning, if one does and it cannot be read.
std::optional<Constant> current_task_metadata(const Constant& stored, Model& model);

}  // namespace circlet::circle
