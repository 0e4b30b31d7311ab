# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # single quotes hold text for the guest or jq; check_exit sets $stdout
# The guest test's steps for the service under systemd: boots, timers, kills and power cuts.

queue_is_empty() {
    on root 'jetbench status --format json' | jq --exit-status '.queue == []' >/dev/null
}

step_boot_run() {
    local run
    reboot_guest
    wait_until "the boot run is over" queue_is_empty
    run=$(runs_of_this_boot boot)
    check_ended "$run" 'done'
    check_results "$(log_of "$run")" ".boot_id == \"$(boot_id)\" and .uptime_s > 0 and .labels.plan == \"edited\"
        and .board.soc == \"tegra210\" and .clock.requested_hz == 921600000 and .clock.verdict == \"held\""
    check_unpinned
    check_no_unit_failed
    say "the idle service has $(on root "ps -o rss= -p $(service_pid)" | tr -d ' ') KiB resident"
    check "the journal names the run" on root "journalctl --boot --unit jetbench | grep -q $run"
}

step_nightly() {
    local run textfile=/var/lib/prometheus/node-exporter/jetbench.prom
    on root "mkdir -p ${textfile%/*} && cp -p /etc/jetbench/service.toml /run/service.toml &&
        sed -i 's/^#textfile/textfile/' /etc/jetbench/service.toml && systemctl restart jetbench"
    on root 'cp /etc/jetbench/{boot,nightly}.toml && systemctl enable --quiet --now jetbench-nightly.timer'
    check "the timer is set" on root 'systemctl list-timers | grep -q jetbench-nightly.service'
    check_exit 0 on root 'systemctl stop jetbench-nightly.timer && systemctl start jetbench-nightly.service'
    run=$(runs_of_this_boot timer | tail -n 1)
    check_results "$(log_of "$run")" '.clock.verdict == "held"'
    check "the sandbox lets the service write its textfile" on root "grep -q $run $textfile"
    on root 'cp -p /run/service.toml /etc/jetbench/service.toml'
}

service_pid() {
    on root 'systemctl show --value --property MainPID jetbench'
}

# has_restarted_since PID
has_restarted_since() {
    [[ ! $(service_pid) =~ ^(0|$1)$ ]] && on root 'systemctl is-active --quiet jetbench'
}

# Every process of the service at once, the guardian too.
step_service_killed() {
    local run pid
    run=$(start_long_run)
    pid=$(service_pid)
    on root 'systemctl kill --signal STOP jetbench && systemctl kill --signal KILL jetbench'
    wait_until "systemd has restarted the service" has_restarted_since "$pid"
    check_unpinned
    check_ended "$run" error
}

results_seen() {
    (($(wc -l <"$GUEST/seen") >= $1))
}

step_power_cut() {
    local run watcher
    run=$(start_long_run)
    : >"$GUEST/seen"
    ssh -n owner@nano "jetbench watch $run --format json" >"$GUEST/seen" 2>/dev/null &
    watcher=$!
    wait_until "a client has seen four results" results_seen 4
    cut_power
    wait "$watcher" || true
    power_on
    check_ended "$run" reboot
    # Each result that a client saw is in the log, as it was shown; and jq could read every line.
    check_json "the log after the power cut" "$(log_of "$run")" \
        '($seen | split("\n")[:-1] | map(fromjson)) as $seen | map(select(.kind == "result"))[:$seen | length] == $seen' \
        --rawfile seen "$GUEST/seen"
    wait_until "the boot run is over" queue_is_empty
    check_unpinned
}

power_mode() {
    on root 'nvpmodel -q' | sed -n 's/^NV Power Mode: //p'
}

step_mode_after_power_cut() {
    local run
    run=$(on owner "jetbench run $LONG --mode 5W --detach")
    wait_until "the run has a result" log_has "$run" 1 result
    check_equal "the mode in mid-run" 5W "$(power_mode)"
    cut_power
    power_on
    check_ended "$run" reboot
    check "the board booted in the run's mode, and the service undid that" \
        on root 'journalctl --boot --unit jetbench | grep -q "put back"'
    check_equal "the mode after the power cut" MAXN "$(power_mode)"
    wait_until "the boot run is over" queue_is_empty
    check_unpinned
}

step_persist() {
    local applied
    check_exit 0 on owner "jetbench run $QUICK"
    # Any log serves, once its end line has a choice.
    log_of "$(runs_of_this_boot person | tail -n 1)" |
        jq -c 'if .kind == "end" then .choice = {gpu_hz: 307200000, mode: "5W"} else . end' >"$GUEST/tuned"
    check "the choice is applied" ssh root@nano 'jetbench clocks apply - --persist >/dev/null' <"$GUEST/tuned"
    applied=$(clock_settings)
    reboot_guest
    wait_until "the boot run is over" queue_is_empty
    check_equal "the mode after a reboot" 5W "$(power_mode)"
    check_equal "the clock settings after a reboot and its run" "$applied" "$(clock_settings)"
    check_json "the choice" "$(on owner 'jetbench clocks --format json')" 'last.persistent.state == "set"'
    check_exit 0 on root 'jetbench clocks restore'
    check_equal "the mode after clocks restore" MAXN "$(power_mode)"
    check_unpinned
}

has_results_of_this_boot() {
    log_of "$1" | grep -a '"kind":"result"' | grep -a "$(boot_id)" >/dev/null
}

step_soak_resumes() {
    local run
    run=$(on owner 'jetbench soak reg --duration 10h --interval 2s --on-reboot resume --detach')
    wait_until "the soak has logged two intervals" log_has "$run" 2 result
    cut_power
    power_on
    wait_until "the soak has gone on" has_results_of_this_boot "$run"
    check_exit 0 on owner "jetbench cancel $run"
    check_ended "$run" cancelled
    check_json "the soak's log" "$(log_of "$run")" 'last.soak.reboots == 1
        and (map(select(.kind == "result")) | (map(.boot_id) | unique | length) == 2 and (map(.metrics.elapsed_s) | . == sort))'
    wait_until "the boot run is over" queue_is_empty
    check_unpinned
}
