# shellcheck shell=bash
# Powers the guest $BOARD on and off, and reaches it over ssh. Its state is in the folder $GUEST/$BOARD.
# The guest can reach nothing; its sshd is forwarded to one port on this machine's loopback.

# `BOARD=nano-2 COMMAND` turns any function to the second guest.
BOARD=nano

# Unpacked rather than installed: on Debian 12 the package conflicts with a backported qemu-utils.
unpack_qemu() {
    local deb
    mkdir -p "$1/debs/partial"
    apt_get update || true
    apt_get -o Dir::Cache::archives="$1/debs" -o APT::Sandbox::User=root \
        install --download-only --no-install-recommends qemu-system-arm
    for deb in "$1"/debs/*.deb; do
        dpkg-deb --extract "$deb" "$1"
    done
    rm -r "$1/debs"
}

qemu() {
    local prefix libraries
    if command -v qemu-system-aarch64 >/dev/null; then
        qemu-system-aarch64 "$@"
    else
        prefix=$(cached qemu-system unpack_qemu)
        libraries=$(uname -m)-linux-gnu
        LD_LIBRARY_PATH=$prefix/usr/lib/$libraries:$prefix/lib/$libraries "$prefix/usr/bin/qemu-system-aarch64" "$@"
    fi
}

# Everything that calls `ssh` from now on, the product included, finds the guest under its name.
# configure_ssh PORT
configure_ssh() {
    local program
    printf 'Host %s\nPort %s\n' "$BOARD" "$1" >"$GUEST/$BOARD/ssh_config"
    cat >"$GUEST/ssh_config" <<END
Include "$GUEST/*/ssh_config"
HostName 127.0.0.1
# A name that is no guest's must not lead to this machine's own sshd.
Match !originalhost nano,nano-2
ProxyCommand false
Match all
IdentityFile "$GUEST/key"
IdentitiesOnly yes
BatchMode yes
ConnectTimeout 60
ServerAliveInterval 30
ServerAliveCountMax 20
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
# These two do the polling, and a login takes seconds under emulation.
Match user root,outsider
ControlMaster auto
ControlPath "$GUEST/%n/%r.ssh"
ControlPersist 1h
END
    rm -rf "${GUEST:?}/bin"
    mkdir "$GUEST/bin"
    ln -s ../jetbench "$GUEST/bin/"
    hash -r
    for program in ssh scp sftp; do
        printf '#!/bin/bash\nexec %q -F %q "$@"\n' "$(command -v $program)" "$GUEST/ssh_config" >"$GUEST/bin/$program"
        chmod +x "$GUEST/bin/$program"
    done
    hash -r
}

# on USER COMMAND: runs a shell command on the guest.
on() {
    timeout 900 ssh -n "$1@$BOARD" "$2"
}

is_powered() {
    [[ -f $GUEST/$BOARD/pid ]] && grep -qsaF "$GUEST/$BOARD/disk" "/proc/$(<"$GUEST/$BOARD/pid")/cmdline"
}

# The virtual Nano's, which is new at each boot of the guest.
boot_id() {
    # shellcheck disable=SC2016 # for the guest's shell
    timeout 90 ssh -n "root@$BOARD" 'cat "$JETBENCH_SYSROOT/proc/sys/kernel/random/boot_id"' 2>/dev/null
}

# It has started all that it is going to.
has_booted() {
    is_powered || die "QEMU has ended"
    boot_id >/dev/null && [[ $(on root 'systemctl is-system-running --wait') =~ ^(running|degraded)$ ]]
}

power_on() {
    local folder=$GUEST/$BOARD port
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    configure_ssh "$port"
    qemu -machine virt -accel tcg -cpu cortex-a57 -m 2048 -nodefaults -display none -no-reboot \
        -daemonize -pidfile "$folder/pid" \
        -chardev "file,id=console,path=$folder/console.log,append=on" -serial chardev:console \
        -kernel "$folder/vmlinuz" -initrd "$folder/initrd" \
        -append 'console=ttyAMA0 quiet systemd.default_timeout_start_sec=600' \
        -drive "file=$folder/disk,format=raw,if=none,id=disk,cache=unsafe" -device virtio-blk-device,drive=disk \
        -netdev "user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:$port-:22" \
        -device virtio-net-device,netdev=net -device virtio-rng-device
    wait_until "the guest has booted" has_booted
}

# Makes the guest anew, and boots it.
boot_new_guest() {
    cut_power
    mkdir -p "$GUEST/$BOARD"
    (use_toolchain && make_image "$GUEST/$BOARD" "$GUEST/key")
    power_on
    check_no_unit_failed
}

# Whatever the guest has not yet written to its disk is lost.
cut_power() {
    is_powered || return 0
    kill -KILL "$(<"$GUEST/$BOARD/pid")"
    wait_until "QEMU has ended" not is_powered
}

# QEMU ends where the guest restarts, since the kernel boots many times slower after QEMU's own reset.
reboot_guest() {
    # The connection may close before systemctl answers.
    on root 'systemctl reboot' 2>/dev/null || true
    wait_until "the guest has gone down" not is_powered
    power_on
}
