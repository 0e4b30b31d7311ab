# shellcheck shell=bash
# Sourced after tools.sh: aarch64 and x86-64 toolchains from conda-forge, linked against a glibc older than any Jetson's.

RUST_VERSION=1.94.0
TARGET=aarch64-unknown-linux-gnu
TRIPLE=aarch64-conda-linux-gnu
export OUTPUT=${CARGO_TARGET_DIR:-$REPOSITORY/target}
export BINARY=$OUTPUT/$TARGET/release/jetbench

install_toolchain() {
    local prefix=$1 rust=$2 gcc=$3
    conda_create "$prefix" "rust=$rust" "rust-std-$TARGET=$rust" "rust-std-x86_64-unknown-linux-gnu=$rust" \
        "gcc_impl_linux-aarch64=$gcc" "gxx_impl_linux-aarch64=$gcc" sysroot_linux-aarch64=2.17 \
        "gcc_impl_linux-64=$gcc" sysroot_linux-64=2.17
    # These specs would write the cache's path into each binary, as its RPATH.
    rm "$prefix"/lib/gcc/*/"$gcc"/specs
    # qemu-aarch64 looks for libraries in the sysroot alone.
    cp "$prefix/lib/gcc/$TRIPLE/$gcc/libgcc_s.so.1" "$prefix/$TRIPLE/sysroot/lib64/"
}

# Puts cargo and the cross tools on PATH, and makes qemu-aarch64 a Nano's CPU, with this toolchain's libraries.
use_toolchain() {
    local prefix
    prefix=$(cached toolchain install_toolchain "$RUST_VERSION" 14.3.0)
    export PATH=$prefix/bin:$PATH
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$TRIPLE-gcc
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-conda-linux-gnu-gcc
    export QEMU_CPU=cortex-a57 QEMU_LD_PREFIX=$prefix/$TRIPLE/sysroot
}

need_emulator() {
    command -v qemu-aarch64 >/dev/null || debian_packages qemu-user
}

# Builds the virtual boards' stand-in libraries for aarch64, and prints their folder.
aarch64_stand_ins() {
    local folder=$OUTPUT/$TARGET/virtual
    CXX=$TRIPLE-g++ VIRTUAL_BOARD_OUT=$folder "$REPOSITORY/tests/virtual-board" --build >&2 || exit
    printf '%s\n' "$folder"
}
