// Turns the table of power modes in the settings into nvpmodel's file, and into the state at boot.
#include "nvpmodel.h"

#include "machine/cpu.h"
#include "machine/emc.h"
#include "machine/gpu.h"
#include "machine/settings.h"

namespace board {

namespace {

struct Mode {
    explicit Mode(const Words &row)
        : id(row[0]), name(row[1]), cores(to_number(row[2], "a mode's cores")), cpu_khz(row[3]),
          gpu_hz(row[4]), emc_hz(row[5]) {}
    string id, name;
    int cores;
    string cpu_khz, gpu_hz, emc_hz;
};

string clock_parameter(const string &name, const string &table, const string &limits) {
    return "< PARAM TYPE=CLOCK NAME=" + name + " >\nFREQ_TABLE " + table +
           "available_frequencies\nMAX_FREQ " + limits + "max_freq\nMIN_FREQ " + limits + "min_freq\n\n";
}

string parameters() {
    string text = "< PARAM TYPE=FILE NAME=CPU_ONLINE >\n";
    for (int core = 0; core < cpu_cores(); core++)
        text += format("CORE_%d %s/online\n", core, core_folder(core).c_str());
    text += "\n";
    for (const Policy &policy : cpu_policies()) {
        string prefix = core_folder(policy.cores[0]) + "/cpufreq/scaling_";
        text += clock_parameter(policy.name, prefix, prefix);
    }
    string gpu = gpu_devfreq_folder() + "/";
    return text + clock_parameter("GPU", gpu, gpu) + "< PARAM TYPE=CLOCK NAME=EMC >\nMAX_FREQ " +
           emc_cap_path() + "\n\n";
}

string definition(const Mode &mode) {
    string text = "< POWER_MODEL ID=" + mode.id + " NAME=" + mode.name + " >\n";
    for (int core = 0; core < cpu_cores(); core++)
        text += format("CPU_ONLINE CORE_%d %d\n", core, core < mode.cores);
    for (const Policy &policy : cpu_policies())
        if (policy.cores[0] < mode.cores)
            text += policy.name + " MIN_FREQ 0\n" + policy.name + " MAX_FREQ " + mode.cpu_khz + "\n";
    return text + "GPU MIN_FREQ 0\nGPU MAX_FREQ " + mode.gpu_hz + "\nEMC MAX_FREQ " + mode.emc_hz + "\n\n";
}

Mode current_mode() {
    string status = read_file(root() + "/var/lib/nvpmodel/status").value_or("");
    auto saved = starts_with(status, "pmode:") ? leading_number(status.substr(6)) : std::nullopt;
    string id = saved ? std::to_string(*saved) : setting("nvpmodel.mode");
    for (const Words &row : rows("nvpmodel.modes", 6))
        if (row[0] == id)
            return Mode(row);
    die("this board has no power mode " + id);
}

} // namespace

string nvpmodel_conf() {
    string text = "# Power modes of a virtual board. An example in a comment defines nothing:\n"
                  "# < POWER_MODEL ID=id_num NAME=mode_name >\n\n" +
                  parameters();
    for (const Words &row : rows("nvpmodel.modes", 6))
        text += definition(Mode(row));
    return text + "< PM_CONFIG DEFAULT=" + setting("nvpmodel.default") + " >\n";
}

void apply_power_mode() {
    Mode mode = current_mode();
    for (int core = 0; core < cpu_cores(); core++)
        state().offline[core] = core >= mode.cores;
    for (const Policy &policy : cpu_policies())
        policy.clock.reset("schedutil", to_number(mode.cpu_khz, "a mode's CPU limit"));
    gpu_clock().reset("nvhost_podgov", to_number(mode.gpu_hz, "a mode's GPU limit"));
    double emc_cap = to_number(mode.emc_hz, "a mode's EMC limit");
    bool devfreq = setting("emc.form") == "devfreq";
    emc_clock().reset("simple_ondemand", devfreq ? emc_cap : 0);
    state().emc.cap_hz = devfreq ? 0 : std::max(emc_cap, 0.0);
}

} // namespace board
