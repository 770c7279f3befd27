// The files beside a model that hold its weights.
#pragma once

#include "ir/model.h"

namespace circlet {

class DataFiles {
 public:
  explicit DataFiles(const DataFileOpener& open) : open_(open) {}

  // A range of a data file, which is opened on first use and may be missing.
  SourceRange range(const std::string& location, uint64_t offset, uint64_t length);
  std::vector<DataFile> described() const;

 private:
  struct OpenFile {
    DataFile description;
    SourcePtr source;
  };

  OpenFile open(const std::string& path) const;

  const DataFileOpener& open_;
  std::map<std::string, OpenFile> files_;
};

// With forward slashes and no `.` steps. A model must not make its reader open files elsewhere on the machine.
std::string relative_path(std::string location);

}  // namespace circlet
