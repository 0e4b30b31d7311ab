# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # single quotes hold text for the guest or jq; check_exit sets $stdout
# The guest test's steps for both guests at once.

# It installs on nano and upgrades nano-2. Neither has Python.
step_playbook() {
    local BOARD ansible log logs
    ansible=$(pypi_prefix ansible ansible-core==2.19.15)
    rm -rf "$GUEST/fleet"
    mkdir "$GUEST/fleet"
    for BOARD in nano nano-2; do
        printf '%s ansible_user=robot ansible_become_password=%s\n' "$BOARD" "$GUEST_PASSWORD" >>"$GUEST/fleet/boards.ini"
        on root 'usermod --append --groups sudo robot'
    done
    printf 'benchmarks = ["reg"]\ntime = "10ms"\nlabels = { odd = "{{ 6 * 7 }} $(id) \\"é\\"" }\n' >"$GUEST/fleet/plan.toml"

    check_exit 0 env --chdir "$GUEST/fleet" PWD="$GUEST/fleet" LC_ALL=C.UTF-8 ANSIBLE_HOME="$GUEST/fleet/home" ANSIBLE_TIMEOUT=120 \
        "$ansible/bin/ansible-playbook" -i boards.ini "$REPOSITORY/cross/fleet.yml" -e plan=plan.toml -e "package=$(deb 2)" </dev/null
    logs=("$GUEST"/fleet/fleet-logs/*/*.jsonl)
    check_json "one log for each board" "$(cat "${logs[@]}")" \
        'map(select(.kind == "start").board) | (map(.hostname) | sort) == ["nano", "nano-2"] and first.id != last.id'
    for log in "${logs[@]}"; do
        BOARD=$(jq -rn input.board.hostname "$log")
        check_results "$(<"$log")" '.labels.odd == "{{ 6 * 7 }} $(id) \"é\""'
        check_equal "the log's place" "$GUEST/fleet/fleet-logs/$(jq -rn 'input | "\(.board.id)/\(.run)"' "$log").jsonl" "$log"
        check "the log is $BOARD's, byte for byte" cmp "$log" <(log_of "$(run_id <<<"$log")")
        check_settings_kept
    done

    check_exit 0 deploy 2 root </dev/null
    check_says 'installed already'
}

both_have_results() {
    [[ $(jq -rR 'fromjson? | .board.hostname' "$GUEST/seen" | sort -u | wc -l) == 2 ]]
}

step_several_hosts() {
    local BOARD both=(--host owner@nano --host ci@nano-2 --host-timeout 15m) client code=0
    check_exit 3 workstation "${both[@]}" --host absent run --plan - --format json <<<$'benchmarks = ["reg"]\ntime = "10ms"'
    check_results "$stdout" '.clock.verdict == "held"'
    check_json "the boards" "$stdout" 'map(.board.hostname) | unique == ["nano", "nano-2"]'
    check_says 'could not reach or log in to absent'

    # Ctrl-C, as a terminal sends it.
    : >"$GUEST/seen"
    # shellcheck disable=SC2086 # several words
    JETBENCH_STATE_DIR=$GUEST/state setsid "$GUEST/jetbench" "${both[@]}" run $LONG --format json >"$GUEST/seen" 2>"$GUEST/notes" &
    client=$!
    wait_until "both boards have sent results" both_have_results
    kill -INT -- "-$client"
    wait "$client" || code=$?
    check_equal "the exit code after Ctrl-C" 130 "$code"
    for BOARD in nano nano-2; do
        check_ended "$(grep -F "@$BOARD: " "$GUEST/notes" | run_id)" cancelled
        check_unpinned
    done
}
