// The memory clock.
#pragma once

#include "clock.h"

namespace board {

const Clock &emc_clock();
uint64_t emc_hz();
// The file in which a power mode caps it.
string emc_cap_path();

} // namespace board
