// A graph as the page draws it. The bodies of branches and loops share its list of tensors.
#pragma once

#include "api/reports.h"
#include "formats/numpy/files.h"

namespace circlet {

struct Drawing {
  // All of a constant, in a type that NumPy has. Throws for any other tensor.
  NamedArray load(size_t tensor) const;

  GraphView view;
  std::map<size_t, Constant> constants;  // By tensor.
};

Drawing draw_source(Model& model);
Drawing draw_converted(const Model& model);

}  // namespace circlet
