// Compiles one kernel file for the host. Like a CUDA module, it shares no name with the others.
#include "language.h"

namespace {
#include SOURCE
}
