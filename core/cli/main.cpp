#include <cstdio>

#include "api/session.h"

int main() { std::puts(circlet::version().data()); }
