// The command's files, through POSIX calls that work natively and under Node alike.
#pragma once

#include "api/session.h"

namespace circlet::cli {

SourcePtr open_file(const std::string& path);
Bytes read_file(const std::string& path);

// With its data files, which must lie in the model's folder.
Session open_model(const std::string& path);

// Each file is written beside its destination and then renamed, so a failure or a kill leaves what was there.
// The names of the files are their paths.
void write_files(const std::vector<OutputFile>& files);

}  // namespace circlet::cli
