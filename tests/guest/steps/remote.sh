# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # single quotes hold text for the guest or jq; check_exit sets $stdout
# The guest test's steps for what people and CI keys do over ssh.

step_pinned_run() {
    local run
    check_exit 3 on owner "jetbench run $QUICK --freq 307.2MHz --socket /nowhere"
    check_main_job owner
    run=$(head -n 1 <<<"$stderr" | run_id)
    check_json "who asked" "$(log_of "$run")" 'first.origin | .user == "owner" and .trigger == "person"'

    check_exit 0 workstation --host owner@nano run --plan - --format json <<<$'benchmarks = ["stream.triad"]\nfreq = "614.4MHz"'
    check_results "$stdout" '.clock.verdict == "held" and .clock.requested_hz == 614400000 and .params.memory == "managed"'
    run=$(run_id <<<"$stderr")
    check_equal "the local copy" "$(log_of "$run" | jq -cS .)" "$(workstation_log "$run" | jq -cS .)"

    on root 'touch "$JETBENCH_SYSROOT/.virtual/faults/corrupt"'
    check_exit 1 workstation --host owner@nano run reg --time 10ms
    on root 'rm "$JETBENCH_SYSROOT/.virtual/faults/corrupt"'
}

workstation_log() {
    cat "$GUEST/state/runs/$1.jsonl"
}

step_drop() {
    local client run
    : >"$GUEST/seen"
    ssh -n owner@nano 'jetbench run reg --time 10ms --repeat 3 --freq 76.8MHz..460.8MHz --format json' >"$GUEST/seen" 2>"$GUEST/notes" &
    client=$!
    wait_until "the first result has come" results_seen 1
    kill -KILL "$client"
    wait "$client" 2>/dev/null || true
    check "the connection dropped in mid-run" not results_seen 6
    run=$(run_id <"$GUEST/notes")
    check_exit 0 on owner "jetbench watch $run --format json"
    check_json "the whole sweep" "$stdout" 'length == 6 and all(.status == "ok" and .clock.verdict == "held")'
    check_unpinned
}

# Prints the name and groups of the worker's user.
worker_identity() {
    on root 'ps -ww -C jetbench,exe -o user:20=,supgrp:80=,args=' | awk '/ worker/ { print $1, $2; found = 1; exit } END { exit !found }'
}

type_ctrl_c() {
    wait_until "the run has results" grep -q '"kind":"result"' "$GUEST/seen"
    printf '\003'
}

step_interrupt() {
    local run code=0
    run=$(start_long_run)
    wait_until "a worker is running" worker_identity >"$GUEST/worker"
    check "workers run as jetbench, in group video, not as $(<"$GUEST/worker")" grep -qE '^jetbench .*video' "$GUEST/worker"
    check_exit 0 on owner "jetbench cancel $run"
    check_ended "$run" cancelled
    check_unpinned

    # Ctrl-C, typed into `ssh -t`.
    : >"$GUEST/seen"
    type_ctrl_c | timeout 900 ssh -tt owner@nano "jetbench run $LONG --format json" >"$GUEST/seen" || code=$?
    check_equal "the exit code after Ctrl-C" 130 "$code"
    check_ended "$(run_id <"$GUEST/seen")" cancelled
    check_unpinned
}

# As a terminal does, this signals ssh too. root's shares a master's connection, and owner's makes its own.
step_interrupt_host() {
    local user client code
    for user in owner root; do
        : >"$GUEST/seen"
        # shellcheck disable=SC2086 # several words
        JETBENCH_STATE_DIR=$GUEST/state setsid "$GUEST/jetbench" --host "$user@nano" run $LONG --format json \
            >"$GUEST/seen" 2>"$GUEST/notes" &
        client=$! code=0
        wait_until "the first result has come" results_seen 1
        kill -INT -- "-$client"
        wait "$client" || code=$?
        check_equal "$user's exit code after Ctrl-C" 130 "$code"
        check_json "the local copy" "$(workstation_log "$(run_id <"$GUEST/notes")")" 'last.reason == "cancelled"'
        check_unpinned
    done
}

step_labels() {
    local odd=$'it\'s "so"  $(touch ~/ran) `touch ~/ran`; *\n\\n é'
    check_exit 0 workstation --host owner@nano run reg --time 10ms --label "odd=$odd" --format json
    check_equal "the label" "$odd" "$(jq -r .labels.odd <<<"$stdout")"
    check_exit 0 workstation --host owner@nano exec --format json -- sh -c 'printf %s "$1" >~/argument' sh "$odd"
    check_equal "the argument" "$odd" "$(on owner 'cat ~/argument')"
    check "nothing in them was run" on owner 'test ! -e ~/ran'
    check_exit 2 workstation --host=-v run
}

step_exec() {
    local probe='sh -c "id -un; cat $JETBENCH_SYSROOT/sys/class/devfreq/57000000.gpu/min_freq; exit 7"' sudo
    for sudo in '' "echo $GUEST_PASSWORD | sudo --stdin --prompt ''"; do
        check_exit 7 on owner "$sudo jetbench exec --freq 384MHz -- $probe"
        check_equal "the command's user and clock" $'owner\n384000000' "$(head -n 2 <<<"$stdout")"
        check_json "the log" "$(log_of "$(run_id <<<"$stderr")")" 'any(.bench == "exec" and .clock.requested_hz == 384000000)'
        check_unpinned
    done
}

# The files are on this machine alone, and the service's sandbox must let the worker become their owner.
step_kernel() {
    local folder=$GUEST/kernel
    mkdir -p "$folder"
    cp "$REPOSITORY"/tests/e2e/kernel/scale.{toml,ptx} "$folder/"
    check_exit 0 workstation --host owner@nano run --kernel "$folder/scale.toml" --repeat 3 --freq 384MHz --format json
    check_json "the result" "$stdout" 'length == 1 and all(.kernel.check == "reference" and .clock.requested_hz == 384000000)'
    check_unpinned
}

step_outsider() {
    check_exit 3 on outsider "jetbench run $QUICK"
    check_says 'usermod'
}

# documented HEADING: the first block of commands under that heading of docs/guide.md.
documented() {
    awk -v "heading=$1" '$0 ~ "^#+ " heading { found = 1 } inside && /^```/ { exit } inside; found && /^```sh/ { inside = 1 }' \
        "$REPOSITORY/docs/guide.md"
}

add_ci_key() {
    ssh "admin@$BOARD" 'cat >ci.pub' <"$GUEST/key.pub"
    check_exit 0 on admin "set -e; $(documented 'A key for CI')"
}

step_forced_command() {
    local run refused
    add_ci_key
    check_exit 0 workstation --host ci@nano run --plan - --label 'build=$(id) 7' --format json <<<$'benchmarks = ["reg"]\ntime = "10ms"'
    check_results "$stdout" '.labels.build == "$(id) 7" and .clock.verdict == "held"'
    run=$(run_id <<<"$stderr")
    check_exit 0 on ci "jetbench show $run --format json"
    check_results "$stdout"

    check_exit 2 on ci 'jetbench status; touch ran'
    for refused in '' 'touch ran' 'jetbench exec -- touch ran' 'jetbench clocks pin max' \
        'jetbench run --plan /etc/jetbench/boot.toml' "jetbench show /var/lib/jetbench/runs/$run.jsonl" \
        'jetbench report latest -o ran' 'jetbench run --state-dir ran'; do
        check_exit 3 on ci "$refused"
        check_says 'this key'
    done
    check "the key ran nothing" on root 'test ! -e /home/ci/ran'
}

# The documented commands with a short plan, and a reboot for the update. It needs the account of forced_command.
step_update_gate() {
    local script
    script=$(documented 'Gate a JetPack update' |
        sed 's/ run / run reg --time 10ms /; s/^# Update.*/reboot_guest/')
    (cd "$GUEST" && JETBENCH_STATE_DIR=$GUEST/state eval "$script" >verdict)
    check "compare found no regression" grep -qi 'no regression' "$GUEST/verdict"
    check_json "the two runs" "$(cat "$GUEST"/{before,after}.jsonl)" 'map(.boot_id) | unique | length == 2'
}
