#include "cli/command.h"

#ifdef CIRCLET_MIMALLOC
#include <mimalloc-new-delete.h>
#endif

int main(int argc, char** argv) { return circlet::cli::run_command_line(argc, argv); }
