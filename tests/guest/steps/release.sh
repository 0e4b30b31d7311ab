# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # single quotes hold text for the guest or jq; check_exit sets $stdout
# The guest test's steps for the files of a release, and for the upgrade from the first one.

# check_packed TREE MACHINE: the tree is a prefix, and MACHINE is readelf's name for the binary's processor.
check_packed() {
    local file elf newest
    for file in man/man1/jetbench{,-run}.1.gz bash-completion/completions/jetbench fish/vendor_completions.d/jetbench.fish \
        doc/jetbench/{copyright,guide.md}; do
        check "$1 has $file" test -s "$1/share/$file"
    done
    check "$1 has zsh's completions" test -s "$1"/share/zsh/*/_jetbench
    for file in monitoring examples; do
        check "$1 has $file" diff -r "$REPOSITORY/$file" "$1/share/doc/jetbench/$file"
    done
    elf=$(readelf --wide --file-header --dynamic --version-info "$1/bin/jetbench")
    check "$1's binary is for $2" grep -q "Machine:.*$2" <<<"$elf"
    check "$1's binary has no search path" not grep -qE 'RPATH|RUNPATH' <<<"$elf"
    newest=$(grep -oP 'GLIBC_\K[0-9.]+' <<<"$elf" | sort -V | tail -n 1)
    check_equal "the newest glibc of $1's binary and 2.17" 2.17 "$(sort -V <<<"$newest"$'\n'2.17 | tail -n 1)"
}

step_release() (
    local version names arch debian_arch machine deb
    version=$(workstation --version | cut -d' ' -f2)
    cd "$GUEST/packages-1" || exit
    check "the checksums are right" sha256sum --check --quiet SHA256SUMS
    check_equal "the files with a checksum" "$(printf '%s\n' jetbench*)" "$(cut -c67- SHA256SUMS)"
    rm -rf ../unpacked && mkdir ../unpacked
    for names in 'aarch64 arm64 AArch64' 'x86_64 amd64 X86-64'; do
        read -r arch debian_arch machine <<<"$names"
        deb=jetbench_$version-1_$debian_arch.deb
        check_equal "$deb's architecture" "$debian_arch" "$(dpkg-deb --field "$deb" Architecture)"
        dpkg-deb --extract "$deb" "../unpacked/$debian_arch"
        check_packed "../unpacked/$debian_arch/usr" "$machine"
        tar -xf "jetbench-$version-$arch.tar.gz" -C ../unpacked
        check_packed "../unpacked/jetbench-$version-$arch" "$machine"
    done
    check_exit 2 "$REPOSITORY/cross/release" --tag "v$version.1"
    check_says "needs v$version"
    check_exit 2 "$REPOSITORY/cross/release" --tag "v$version" --out .
    check_says 'not empty'
    check_exit 2 deploy_file "$deb" owner
    check_says 'is for PCs'
)

# Only its install scripts can run here.
step_pc_package() {
    ssh root@nano 'cat >pc.deb' <"$(echo "$GUEST"/packages-1/*_amd64.deb)"
    check_exit 0 on root 'dpkg --install --force-architecture --force-depends --force-confold pc.deb'
    check_equal "a PC's service" $'disabled\ninactive' "$(on root 'systemctl is-enabled jetbench; systemctl is-active jetbench')"
    check_exit 0 on root 'mv /etc/jetbench kept && dpkg --purge jetbench:amd64 && mv kept /etc/jetbench'
    check_gone
}

step_upgrade_first_release() {
    local BOARD=nano-2 old_deb old new logs settings
    local own_files='md5sum /etc/jetbench/*.toml ~ci/.ssh/authorized_keys && id ci'
    old_deb=$(first_release_deb)
    shorten_boot_plan
    check_exit 0 deploy_file "$old_deb" admin </dev/null
    check_equal "the old version" 'jetbench 0.1.0' "$(on admin 'jetbench --version')"
    add_ci_key
    on root 'cd /etc/jetbench && echo "size_cap = \"2GiB\"" >>service.toml && cp boot.toml nightly.toml &&
        systemctl enable --quiet jetbench-nightly.timer'
    check_exit 0 workstation --host "ci@$BOARD" run reg --time 10ms --format json
    check_results "$stdout"
    old=$stdout logs=$(log_checksums) settings=$(on root "$own_files")

    check_exit 0 deploy 1 admin </dev/null
    check_equal "the version" "$(workstation --version)" "$(on admin 'jetbench --version')"
    check_service_is_up
    check_logs_kept "$logs"
    check_equal "the settings, and CI's key and groups" "$settings" "$(on root "$own_files")"
    check_equal "the nightly timer" enabled "$(on root 'systemctl is-enabled jetbench-nightly.timer')"
    on root 'systemctl disable --quiet --now jetbench-nightly.timer'
    check_exit 0 on ci "jetbench show $(run_id <<<"$old") --format json"
    check_equal "the old run's results" "$old" "$stdout"
    check_exit 0 workstation --host "ci@$BOARD" run reg --time 10ms --format json
    new=$stdout
    check_json "the runs before and after" "$old"$'\n'"$new" \
        'first.board.id == last.board.id and first.run_seq < last.run_seq and first.case == last.case'
    check_exit 3 on ci 'touch ran'
    check_says 'this key'
}
