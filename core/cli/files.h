// The command's files, through POSIX calls that work natively and under Node alike.
#pragma once

#include "api/session.h"

namespace circlet::cli {

SourcePtr open_file(const std::string& path);
Bytes read_file(const std::string& path);
std::string read_text(const std::string& path);

// With its data files, which must lie in the model's folder.
Session open_model(const std::string& path);

// Throws if a file that is still in use was changed or replaced after it was opened.
void require_files_unchanged();
// Throws if one leads, by whatever name or link, to a data file of a model that has been opened.
void require_no_data_file(const std::vector<OutputFile>& files);

// Each file is written beside its destination and then renamed, so a failure or a kill leaves what was there.
// The names of the files are their paths. A symbolic link is followed, and a file that is replaced keeps its mode.
void write_files(const std::vector<OutputFile>& files);

}  // namespace circlet::cli
