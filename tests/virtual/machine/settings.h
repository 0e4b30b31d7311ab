// Where the board lies, its settings, and the faults that are switched on.
#pragma once

#include "host.h"

#include <map>

namespace board {

// Empty in a process that is on no board.
const string &root();
// A file of the board's own bookkeeping, under .virtual.
string private_path(const string &name);

using Settings = std::map<string, string>;
Settings parse_settings(const string &text);
Settings &settings();
string setting(const string &key);
double number(const string &key);
// `what` names the text's origin, should it be no number.
double to_number(const string &text, const string &what);
// A setting that is a table: rows end in ';', and blanks or commas part the cells.
std::vector<Words> rows(const string &key, size_t least_cells);
// 4.9 and 5.10 part ways on limits, sensors and GPIO; later kernels side with 5.10.
bool old_kernel();

// The fault's argument, which may be empty, if the fault is on.
std::optional<string> fault(const string &name);
// The same as a number, which is `usual` if the argument was left out.
std::optional<double> fault_number(const string &name, double usual);
void log_fault(const string &name, const string &detail);
// Adds to a counter that this command shares with its descendants, and returns the sum.
uint64_t count(const string &name, uint64_t amount = 1);

} // namespace board
