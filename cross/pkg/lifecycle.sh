# shellcheck shell=sh
# What the .deb's scripts and the tarball's installer have in common.

SERVICE=jetbench.service
NIGHTLY=jetbench-nightly
ARCH=@ARCH@

# A PC is mostly a client of boards, and must not benchmark its own GPU at every boot unless its owner asks.
starts_unasked() {
    [ "$ARCH" = aarch64 ]
}

# False in a chroot, as when a board's image is prepared.
systemd_is_running() {
    [ -d /run/systemd/system ]
}

reload_units() {
    if systemd_is_running; then systemctl daemon-reload; fi
}

# The group may use the service; the user runs its workers.
create_account() {
    getent group jetbench >/dev/null || groupadd --system jetbench
    getent passwd jetbench >/dev/null ||
        useradd --system --gid jetbench --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin jetbench
}

# start_enabled_units COMMAND: COMMAND is systemctl, or a wrapper of it.
start_enabled_units() {
    systemd_is_running || return 0
    systemctl reset-failed "$SERVICE" 2>/dev/null || true
    for unit in "$SERVICE" "$NIGHTLY.timer"; do
        systemctl --quiet is-enabled "$unit" || continue
        "$1" start "$unit" || echo "jetbench: $unit did not start; see: journalctl -u $unit" >&2
    done
}

# stop_and_unpin PROGRAM REASON: the service undoes its own pins; `clocks restore` undoes those made by hand.
stop_and_unpin() {
    systemd_is_running || return 0
    systemctl stop "$NIGHTLY.timer" "$NIGHTLY.service" "$SERVICE" || true
    # A choice that persists at each boot outlasts an upgrade too.
    only=
    if [ "$2" = upgrade ] && [ -e /var/lib/jetbench/choice.json ]; then only=--left-over; fi
    "$1" clocks restore ${only:+"$only"} >/dev/null ||
        echo "jetbench: the clocks were not restored. A run restores them as it ends, and so does a reboot." >&2
}

mention_results() {
    if [ -d /var/lib/jetbench/runs ]; then echo "jetbench: the results in /var/lib/jetbench are kept"; fi
}
