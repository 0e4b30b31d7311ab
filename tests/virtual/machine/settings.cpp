// Settings come from the board's folder; faults from the environment or from .virtual/faults.
#include "settings.h"

#include <algorithm>
#include <cstdlib>
#include <fcntl.h>

namespace board {

static string environment(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

// Statics here and elsewhere are never freed, since hooks run during a process's exit too.
const string &root() {
    static const string &path = *new string(environment("VIRTUAL_BOARD_ROOT"));
    return path;
}

string private_path(const string &name) {
    if (root().empty())
        die("this process is on no board: start it with tests/virtual-board");
    return root() + "/.virtual/" + name;
}

Settings parse_settings(const string &text) {
    Settings parsed;
    string key;
    for (const string &line : split(text, '\n')) {
        if (line[0] == '#')
            continue;
        if (!key.empty() && !parsed[key].empty() && parsed[key].back() == ';') {
            parsed[key] += " " + line;
            continue;
        }
        size_t equals = line.find('=');
        key = trim(line.substr(0, equals));
        parsed[key] = equals == string::npos ? "" : trim(line.substr(equals + 1));
    }
    return parsed;
}

Settings &settings() {
    static Settings &all = *new Settings(parse_settings(read_file(private_path("settings")).value_or("")));
    return all;
}

string setting(const string &key) {
    auto found = settings().find(key);
    if (found == settings().end())
        die("no setting " + key + " in " + private_path("settings"));
    return found->second;
}

double to_number(const string &text, const string &what) {
    char *end = nullptr;
    double value = strtod(text.c_str(), &end);
    if (text.empty() || *end)
        die(what + " must be a number, not '" + text + "'");
    return value;
}

double number(const string &key) { return to_number(setting(key), key); }

std::vector<Words> rows(const string &key, size_t least_cells) {
    std::vector<Words> table;
    for (string row : split(setting(key), ';')) {
        std::replace(row.begin(), row.end(), ',', ' ');
        table.push_back(split(row));
        if (table.back().size() < least_cells)
            die(format("each row of %s needs %zu words, unlike '%s'", key.c_str(), least_cells, row.c_str()));
    }
    return table;
}

bool old_kernel() { return starts_with(setting("kernel"), "4."); }

std::optional<string> fault(const string &name) {
    static const Settings &own = *new Settings(parse_settings(environment("VIRTUAL_BOARD_FAULTS")));
    if (auto found = own.find(name); found != own.end())
        return found->second;
    auto argument = root().empty() ? std::nullopt : read_file(private_path("faults/" + name));
    return argument ? std::optional(trim(*argument)) : std::nullopt;
}

std::optional<double> fault_number(const string &name, double usual) {
    auto argument = fault(name);
    if (!argument)
        return std::nullopt;
    return argument->empty() ? usual : to_number(*argument, "the argument of the fault " + name);
}

void log_fault(const string &name, const string &detail) {
    append_line(private_path("faults.log"), name + " " + detail);
}

uint64_t count(const string &name, uint64_t amount) {
    HostFile file(private_path("counters/" + environment("VIRTUAL_BOARD_COMMAND") + "." + name),
                  O_RDWR | O_CREAT);
    FileLock lock(file);
    uint64_t sum = strtoull(file.read().c_str(), nullptr, 10) + amount;
    file.replace(std::to_string(sum));
    return sum;
}

} // namespace board
