# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # single quotes hold text for the guest or jq; check_exit sets $stdout
# The guest test's steps for the .deb and the tarball.

# deb REVISION
deb() {
    echo "$GUEST"/packages-"$1"/jetbench_*_arm64.deb
}

# deploy_file DEB USER: as someone who has neither our toolchain nor rustup's.
deploy_file() {
    PATH=$GUEST/bin:/usr/bin:/bin XDG_CACHE_HOME=/dev/null timeout 1200 "$REPOSITORY/cross/deploy" --package "$1" "$2@$BOARD"
}

# deploy REVISION USER
deploy() {
    deploy_file "$(deb "$1")" "$2"
}

# The shipped plan is the whole suite, which tests/aarch64/run covers in far less time.
shorten_boot_plan() {
    printf 'benchmarks = ["reg", "shm"]\ntime = "10ms"\nrepeat = 3\nlabels = { plan = "edited" }\n' |
        ssh "root@$BOARD" 'mkdir -p /etc/jetbench && cat >/etc/jetbench/boot.toml'
}

check_service_is_up() {
    check_equal "the service" $'enabled\nactive' "$(on root 'systemctl is-enabled jetbench; systemctl is-active jetbench')"
}

check_main_job() {
    check_exit 0 on "$1" "jetbench run $QUICK --freq 307.2MHz --format json"
    check_results "$stdout" '.clock.verdict == "held" and .clock.requested_hz == 307200000'
    check_unpinned
}

pin_by_hand() {
    check_exit 0 on root 'jetbench clocks pin 460.8MHz'
    check "a pin by hand shows in sysfs" not is_unpinned
}

check_settings_kept() {
    check "the edited boot plan is kept" on root 'grep -q edited /etc/jetbench/boot.toml'
}

check_gone() {
    check_exit 127 on owner 'jetbench --version'
    check_equal "what is left" '' \
        "$(on root 'pgrep -a jetbench; find /usr /lib -name "*jetbench*"; systemctl list-units --no-legend "jetbench*"')"
    check_unpinned
}

step_deploy() {
    shorten_boot_plan
    check_exit 3 deploy 1 owner <<<wrong
    check_says 'the install on owner@nano failed'
    check_exit 0 deploy 1 owner <<<"$GUEST_PASSWORD"
    printf '%s\n' "$stdout"
    check_service_is_up
    check_ended "$(runs_of_this_boot boot)" 'done'
    check_results "$(log_of "$(runs_of_this_boot boot)")" '.clock.verdict == "held"'
    check "the user joined the group" on owner 'id -nG | grep -qw jetbench'
    check_equal "the nightly timer" disabled "$(on root 'systemctl is-enabled jetbench-nightly.timer')"
    check_equal "systemd's complaints" '' "$(on root 'systemd-analyze verify --man=no /lib/systemd/system/jetbench* 2>&1 | grep jetbench')"
    check "the manual is there" on owner \
        'test -s /usr/share/man/man1/jetbench-run.1.gz && . /usr/share/bash-completion/completions/jetbench && complete -p jetbench'
    check_equal "the listening ports" '0016' \
        "$(on root 'cat /proc/net/tcp*' | awk '$4 == "0A" { sub(/.*:/, "", $2); print $2 }' | sort -u)"
}

step_upgrade() {
    local logs run
    logs=$(log_checksums)
    pin_by_hand
    run=$(start_long_run)
    check_exit 0 deploy 2 admin </dev/null
    check "the new version is installed" on root "dpkg-query -Wf '\${Version}' jetbench | grep -qe '-2\$'"
    check_ended "$run" cancelled
    check_unpinned
    check_logs_kept "$logs"
    check_settings_kept
    check_service_is_up
    check_main_job admin
}

step_remove() {
    local logs
    logs=$(log_checksums)
    pin_by_hand
    check_exit 0 on root 'dpkg --remove jetbench'
    check_gone
    check_settings_kept
    check_exit 0 on root 'cp /etc/jetbench/boot.toml . && dpkg --purge jetbench && test ! -e /etc/jetbench'
    check_equal "links to units" '' "$(on root 'find /etc/systemd -type l -name "jetbench*"')"
    check_logs_kept "$logs"
}

step_tarball() {
    local logs
    logs=$(log_checksums)
    ssh owner@nano 'tar -xz' <"$(echo "$GUEST"/packages-1/*-aarch64.tar.gz)"
    check_exit 3 on owner 'jetbench-*/install'
    check_says 'needs root'
    check_exit 0 on root '/home/owner/jetbench-*/install'
    check_service_is_up
    check_main_job owner

    pin_by_hand
    check_exit 0 on root 'cp boot.toml /etc/jetbench/ && /home/owner/jetbench-*/install'
    check_unpinned
    check_service_is_up

    pin_by_hand
    check_exit 0 on root '/home/owner/jetbench-*/install --remove'
    check_gone
    check_settings_kept
    check_logs_kept "$logs"
}
