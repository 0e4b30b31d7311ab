# shellcheck shell=bash
# What the steps ask of the guest's virtual Nano and of jetbench on it.

# The guest's own throwaway password, which sudo asks its users for.
export GUEST_PASSWORD=virtual
# Short under emulation.
export QUICK='reg --time 10ms --repeat 3'
# Lasts far longer than any step.
export LONG='reg shm glb --time 10ms --freq all --cpu all'

# jetbench on this machine, with a state folder of its own.
workstation() {
    JETBENCH_STATE_DIR=$GUEST/state timeout 900 "$GUEST/jetbench" "$@"
}

# Every file that a pin changes, read without jetbench.
clock_settings() {
    # shellcheck disable=SC2016 # for the guest's shell
    on root 'cd "$JETBENCH_SYSROOT/sys" && grep -H . class/devfreq/*.gpu/{min_freq,max_freq,governor,device/railgate_enable} \
        devices/system/cpu/cpu0/cpufreq/scaling_{min,max}_freq kernel/debug/clk/override.emc/clk_state'
}

is_unpinned() {
    [[ $(clock_settings) == "$(<"$GUEST/clock-settings")" ]]
}

check_unpinned() {
    check_equal "the clock settings" "$(<"$GUEST/clock-settings")" "$(clock_settings)"
}

check_no_unit_failed() {
    check_equal "the failed units" '' "$(on root 'systemctl --failed --no-legend')"
}

# The first run id in the text on stdin.
run_id() {
    grep -oE '[0-9]{8}T[0-9]{6}Z-[0-9a-f]{8}' | sed -n 1p
}

log_of() {
    on outsider "cat /var/lib/jetbench/runs/$1.jsonl"
}

# log_has RUN COUNT KIND: at least that many lines of that kind.
log_has() {
    (($(log_of "$1" 2>/dev/null | grep -ac "\"kind\":\"$3\"") >= $2))
}

# runs_of_this_boot TRIGGER: their ids.
runs_of_this_boot() {
    on root 'head -qn 1 /var/lib/jetbench/runs/*.jsonl 2>/dev/null || true' |
        jq -r --arg boot "$(boot_id)" --arg trigger "$1" 'select(.boot_id == $boot and .origin.trigger == $trigger).run'
}

# Prints the id of a long pinned run, once it has logged two results.
start_long_run() {
    local run
    run=$(on owner "jetbench run $LONG --detach")
    wait_until "the run has two results" log_has "$run" 2 result
    echo "$run"
}

# check_ended RUN REASON
check_ended() {
    wait_until "the run has ended" log_has "$1" 1 end
    check_json "the end of $1" "$(log_of "$1")" "last | .kind == \"end\" and .reason == \"$2\""
}

log_checksums() {
    on root 'cd /var/lib/jetbench/runs && md5sum -- *.jsonl'
}

# check_logs_kept CHECKSUMS
check_logs_kept() {
    check "the results are kept" ssh "root@$BOARD" 'cd /var/lib/jetbench/runs && md5sum --check --quiet' <<<"$1"
}
