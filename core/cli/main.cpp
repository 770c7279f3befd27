#include "cli/command.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

int main(int argc, char** argv) {
#ifdef __GLIBC__
  // Otherwise each large tensor goes back to the system, and the next one's pages must be faulted in and cleared.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
  return circlet::cli::run_command_line(argc, argv);
}
