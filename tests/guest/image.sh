# shellcheck shell=bash
# Makes the guest's kernel, initrd and disk from Debian's arm64 packages, with no mount and no chroot.
# Debian 11 is the oldest release still served. Like Ubuntu 18.04, it keeps /lib and /usr/lib apart.

GUEST_SUITE=bullseye
GUEST_PACKAGES='?essential mawk systemd-sysv dbus openssh-server sudo procps'
GUEST_MODULES='virtio virtio_ring virtio_mmio virtio_blk crc16 mbcache jbd2 crc32c_generic ext4
    failover net_failover virtio_net rng-core virtio-rng'

# The mirror that this machine's apt already uses, unless DEBIAN_MIRROR names one.
debian_mirror() {
    # shellcheck disable=SC2016 # apt's own placeholder
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# download_guest_packages FOLDER SUITE PACKAGES: unpacks them into FOLDER/root, and the kernel into FOLDER/kernel.
download_guest_packages() {
    local folder=$1 suite=$2 apt=$1/apt packages mirror kernel deb
    read -ra packages <<<"$3"
    mkdir -p "$apt"/{lists/partial,archives/partial,none,kernel} "$folder"/root/var/lib/dpkg/info
    [[ ${DEBIAN_MIRROR:-} || $(debian_mirror) ]] || apt_get update || true
    mirror=${DEBIAN_MIRROR:-$(debian_mirror)}
    [[ $mirror ]] || die "apt knows no Debian mirror here; set DEBIAN_MIRROR to one"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$apt/sources.list"
    touch "$apt/status"
    cat >"$apt/apt.conf" <<END
APT::Architecture "arm64";
#clear APT::Architectures;
APT::Architectures { "arm64"; };
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
Acquire::Retries "5";
Dir::State "$apt";
Dir::State::status "$apt/status";
Dir::Cache "$apt";
Dir::Etc::SourceList "$apt/sources.list";
Dir::Etc::SourceParts "$apt/none";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
    apt-get -qq -c "$apt/apt.conf" update
    apt-get -qq -c "$apt/apt.conf" install --download-only "${packages[@]}"
    kernel=$(apt-cache -c "$apt/apt.conf" depends linux-image-arm64 | awk '/Depends/ { print $2 }')
    (cd "$apt/kernel" && apt-get -qq -c "$apt/apt.conf" download busybox-static "$kernel")
    for deb in "$apt"/kernel/*.deb; do
        dpkg-deb --extract "$deb" "$folder/kernel"
    done
    for deb in "$apt"/archives/*.deb; do
        dpkg-deb --extract "$deb" "$folder/root"
        touch "$folder/root/var/lib/dpkg/info/$(dpkg-deb --field "$deb" Package).list"
        dpkg-deb --field "$deb"
        printf 'Status: install ok installed\n\n'
    done >"$folder/root/var/lib/dpkg/status"
    rm -r "$apt"
}

# make_initrd KERNEL_TREE FOLDER: writes FOLDER/initrd, which sets up the network and mounts the disk.
make_initrd() {
    local kernel=$1 tree=$2/initrd.tree module
    mkdir -p "$tree"/{bin,dev,disk,modules}
    cp "$kernel/bin/busybox" "$tree/bin/"
    for module in $GUEST_MODULES; do
        find "$kernel" -name "$module.ko" -exec cp {} "$tree/modules/" \;
    done
    cat >"$tree/init" <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in ${GUEST_MODULES//$'\n'/}; do insmod /modules/\$module.ko; done
until [ -b /dev/vda ] && ip link set eth0 up; do sleep 1; done
ip address add 10.0.2.15/24 dev eth0
mount -t ext4 /dev/vda /disk
exec switch_root /disk /sbin/init
END
    chmod +x "$tree/init"
    (cd "$tree" && find . | cpio --create --format=newc --quiet) >"$2/initrd"
    rm -r "$tree"
}

# add_account ROOT NAME ID SHELL [PASSWORD_HASH]
add_account() {
    echo "$2:x:$3:$3::/home/$2:$4" >>"$1/etc/passwd"
    echo "$2:x:$3:" >>"$1/etc/group"
    echo "$2:${5:-*}:::::::" >>"$1/etc/shadow"
}

# What the packages' own install scripts would do. Running those under emulation takes over six minutes.
configure_system() {
    local root=$1 id=100 name
    cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
    cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
    cp "$root/usr/share/libc-bin/nsswitch.conf" "$root/etc/"
    install -m 600 /dev/null "$root/etc/shadow"
    for name in sshd messagebus systemd-journal; do
        add_account "$root" "$name" $((++id)) /bin/false
    done
    ln -s mawk "$root/usr/bin/awk"
    tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
    mkdir -p "$root"/var/log/journal "$root"/usr/local/bin "$root"/etc/systemd/system/multi-user.target.wants
    ln -s /lib/systemd/system/ssh.service ../nvpmodel.service "$root/etc/systemd/system/multi-user.target.wants/"
    # Not needed, and slow to start under emulation.
    for name in getty.target systemd-logind.service; do
        ln -s /dev/null "$root/etc/systemd/system/$name"
    done
}

# owner has sudo with a password, like a board's first user; admin has it without; the others have none.
add_users() {
    local root=$1 key=$2 id=1000 name
    install -D -m 644 "$key.pub" "$root/root/.ssh/authorized_keys"
    for name in owner admin outsider robot; do
        add_account "$root" "$name" $((id++)) /bin/bash "$(openssl passwd -1 "$GUEST_PASSWORD")"
        install -D -m 644 "$key.pub" "$root/home/$name/.ssh/authorized_keys"
        chown -R $((id - 1)):$((id - 1)) "$root/home/$name"
    done
    sed -i -E 's/^(sudo|video):.*/&owner/' "$root/etc/group"
}

# The virtual Nano, with its stand-in libraries built for aarch64.
add_virtual_nano() {
    local into=$1/opt/virtual-board built
    mkdir -p "$into"
    cp -r "$REPOSITORY"/tests/{virtual-board,virtual} "$into/"
    built=$(aarch64_stand_ins)
    cp -r "$built" "$into/built"
    rm -r "$into/built/obj"
    chmod -R a+rX "$into"
}

# name_board ROOT NAME: each name has a serial number of its own, by which jetbench tells boards apart.
name_board() {
    echo "$2" >"$1/etc/hostname"
    echo "127.0.0.1 localhost $2" >"$1/etc/hosts"
    cksum <<<"$2" | cut -d' ' -f1 >"$1/etc/serial-number"
}

# make_image FOLDER KEY: writes vmlinuz, initrd and disk there. The board takes FOLDER's name. KEY.pub may log in as any user.
make_image() {
    local folder=$1 key=$2 root=$1/root packages
    debian_packages cpio e2fsprogs openssl debian-archive-keyring
    packages=$(cached guest-packages download_guest_packages "$GUEST_SUITE" "$GUEST_PACKAGES")
    cp "$packages"/kernel/boot/vmlinuz-* "$folder/vmlinuz"
    make_initrd "$packages/kernel" "$folder"

    rm -rf "$root" "$folder/disk"
    cp -a "$packages/root" "$root"
    configure_system "$root"
    name_board "$root" "${folder##*/}"
    add_users "$root" "$key"
    add_virtual_nano "$root"
    tar -c -C "$REPOSITORY/tests/guest/files" --mode=u+w,go=u-w . | tar -x -C "$root" --no-same-owner
    ssh-keygen -q -t ed25519 -N '' -f "$root/etc/ssh/ssh_host_ed25519_key"
    mke2fs -q -t ext4 -d "$root" "$folder/disk" 1G
    rm -r "$root"
}
