// The enums that flatc generates from enums.fbs.
#pragma once

// Some C libraries define a macro with an operator's name.
#include <climits>
#undef ARG_MAX

#include "enums_generated.h"
